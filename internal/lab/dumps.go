package lab

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
)

// A dumpFile is an input and the dumps in it.
type dumpFile struct {
	name  string
	dumps []*stacks.Dump
}

// AnalyzeDumps reads dumps from files, in time order, or from folders; "-" is stdin.
func AnalyzeDumps(ctx context.Context, paths []string, stdin io.Reader) (diagnosis.Analysis, error) {
	var inputs []facts.Source
	var notices []string
	read := make(chan error, 1)
	// A read from a pipe cannot be cancelled, so it is left behind instead.
	go func() {
		for _, path := range paths {
			files, said, err := readDumpPath(path, stdin)
			if err != nil {
				read <- err
				return
			}
			notices = append(notices, said...)
			for _, file := range files {
				for _, dump := range file.dumps {
					inputs = append(inputs, facts.Source{ID: fmt.Sprintf("d%d", len(inputs)+1), File: file.name, Dump: dump})
				}
			}
		}
		read <- nil
	}()
	select {
	case <-ctx.Done():
		return diagnosis.Analysis{}, context.Cause(ctx)
	case err := <-read:
		if err != nil {
			return diagnosis.Analysis{}, err
		}
		analysis := classify.Dumps(inputs)
		analysis.Notices = append(analysis.Notices, notices...)
		return analysis, nil
	}
}

func readDumpPath(path string, stdin io.Reader) (files []dumpFile, notices []string, err error) {
	if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
		return readDumpFolder(path)
	}
	name, dumps, err := readDumps(path, stdin)
	return []dumpFile{{name, dumps}}, nil, err
}

func readDumps(path string, in io.Reader) (name string, dumps []*stacks.Dump, err error) {
	name = "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", nil, err
		}
		defer file.Close()
		name, in = path, file
	}
	if dumps, err = dumpfile.Read(in); err != nil {
		return "", nil, fmt.Errorf("%s: %w", name, err)
	}
	return name, dumps, nil
}
