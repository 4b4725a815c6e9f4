package lab

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/diaglab/diaglab/classify/suspects"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// AnalyzeDumps reads goroutine dumps from files, in time order; "-" is stdin.
func AnalyzeDumps(ctx context.Context, paths []string, stdin io.Reader) (suspects.Analysis, error) {
	var inputs []suspects.Input
	read := make(chan error, 1)
	// A read from a pipe cannot be cancelled, so it is left behind instead.
	go func() {
		for _, path := range paths {
			name, dumps, err := readDumps(path, stdin)
			if err != nil {
				read <- err
				return
			}
			for _, dump := range dumps {
				inputs = append(inputs, suspects.Input{ID: fmt.Sprintf("d%d", len(inputs)+1), File: name, Dump: dump})
			}
		}
		read <- nil
	}()
	select {
	case <-ctx.Done():
		return suspects.Analysis{}, context.Cause(ctx)
	case err := <-read:
		if err != nil {
			return suspects.Analysis{}, err
		}
		return suspects.Analyze(inputs), nil
	}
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
	if dumps, err = stacks.Read(in); err != nil {
		return "", nil, fmt.Errorf("%s: %w", name, err)
	}
	return name, dumps, nil
}
