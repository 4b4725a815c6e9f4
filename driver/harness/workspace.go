package harness

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/scratch"
)

const (
	buildTimeout = 15 * time.Minute
	setupTimeout = 10 * time.Minute
	// tailLines is how much of a command's output an error message shows.
	tailLines  = 20
	outputLead = "; its output ends:\n    "
	// A longer log keeps its start, where settings are printed, and its end.
	maxLogBytes   = 8 << 20
	middleLeftOut = "[the middle of this log is left out]\n"
)

// A workspace runs a target's commands, masks what they print, and removes what they leave.
type workspace struct {
	dir      string
	scratch  *scratch.Dir
	mark     proc.Mark
	redactor *observe.Redactor
}

// open must be followed by close, even if it fails.
func (w *workspace) open(t *target.Target) (err error) {
	if w.dir, w.mark = t.Dir, proc.NewMark(); w.redactor == nil {
		w.redactor = newRedactor(t)
	}
	if w.scratch, err = scratch.New(); err != nil {
		return err
	}
	w.redactor.Hide(w.scratch.Path, "$SCRATCH")
	return nil
}

func newRedactor(t *target.Target) *observe.Redactor {
	var public []string
	for _, v := range t.Vars {
		if v.Public {
			public = append(public, v.Value)
		}
	}
	redactor := observe.NewRedactor(public...)
	if len(t.Dir) > 1 {
		redactor.Hide(t.Dir, ".")
	}
	for _, v := range t.Vars {
		if !v.Public {
			redactor.Secret(v.Name, v.Value)
		}
	}
	for _, settings := range append(t.AllHeaders(), t.Env) {
		for name, value := range settings {
			redactor.HideSetting(name, value)
		}
	}
	return redactor
}

// processFolder makes a process's TMPDIR, and names the file for its output.
func (w *workspace) processFolder() (tmp, output string, err error) {
	dir, err := os.MkdirTemp(w.scratch.Path, "")
	if err != nil {
		return "", "", err
	}
	tmp = filepath.Join(dir, "tmp")
	if err := os.Mkdir(tmp, 0o700); err != nil {
		return "", "", err
	}
	// The kernel names open files by their real paths.
	tmp, err = filepath.EvalSymlinks(tmp)
	w.redactor.Hide(tmp, "$TMPDIR")
	return tmp, filepath.Join(dir, "output"), err
}

func (w *workspace) close() error {
	if w.scratch == nil {
		return nil
	}
	w.mark.KillStrays()
	return w.scratch.Close()
}

// Build runs the target's build command, if it has one. Always call cleanUp, which
// ends the daemons that the build left, once the service can no longer need them.
func Build(ctx context.Context, t *target.Target) (cleanUp func() error, err error) {
	var w workspace
	if t.Build == nil {
		return w.close, nil
	}
	if err := w.open(t); err != nil {
		return w.close, err
	}
	// Its temporary files go with ours, even if it is killed.
	_, err = w.run(ctx, helper{name: "the build", args: t.Build, env: append(inherited(), "TMPDIR="+w.scratch.Path), bound: buildTimeout})
	return w.close, w.redactor.Error(err)
}

// A helper is a command that runs to its end.
type helper struct {
	name      string
	args, env []string
	bound     time.Duration
	// printsSecret makes its standard output its result, which no error quotes.
	printsSecret bool
}

func (w *workspace) run(ctx context.Context, h helper) (secret string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.bound, fmt.Errorf("it did not end within %s", h.bound))
	defer cancel()
	dir, err := os.MkdirTemp(w.scratch.Path, "command")
	if err != nil {
		return "", err
	}
	command := proc.Command{Args: h.args, Dir: w.dir, Env: h.env, Mark: w.mark, Output: filepath.Join(dir, "output")}
	if h.printsSecret {
		command.Stdout = filepath.Join(dir, "secret")
	}
	err = proc.Run(ctx, command)
	secret = strings.TrimSpace(readEnds(command.Stdout))
	if err != nil {
		return "", fmt.Errorf("%s failed: %w%s", h.name, err, w.outputEnd(command.Output))
	}
	return secret, nil
}

// outputEnd ends an error message. It masks before it cuts, since half a secret cannot be recognised.
func (w *workspace) outputEnd(path string) string {
	tail := strings.TrimSpace(proc.LastLines(w.redactor.Output(readEnds(path)), tailLines))
	if tail == "" {
		return "; there is no output to show"
	}
	return outputLead + strings.ReplaceAll(tail, "\n", "\n    ")
}

// readEnds reads an output file, less the middle of a long one. It is empty if there is none.
func readEnds(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, maxLogBytes))
	size, _ := file.Seek(0, io.SeekEnd)
	if size <= maxLogBytes {
		return string(head)
	}
	tail, _ := io.ReadAll(io.NewSectionReader(file, size-maxLogBytes/2, maxLogBytes/2))
	// Whole lines only: half a secret would escape the masking.
	head = head[:bytes.LastIndexByte(head[:maxLogBytes/2], '\n')+1]
	_, tail, _ = bytes.Cut(tail, []byte("\n"))
	return string(head) + middleLeftOut + string(tail)
}

// log masks an output file. A secret counts even if it is only in the part that is left out.
func (w *workspace) log(path string) *evidence.Log {
	output := readEnds(path)
	log := w.redactor.Log(output)
	head, _, cut := strings.Cut(output, middleLeftOut)
	if !cut {
		return log
	}
	file, err := os.Open(path)
	if err != nil {
		return log
	}
	defer file.Close()
	for reader := bufio.NewReader(file); err == nil; {
		part, _ := io.ReadAll(io.LimitReader(reader, maxLogBytes))
		var restOfLine string
		restOfLine, err = reader.ReadString('\n')
		for _, leak := range w.redactor.Leaks(string(part) + restOfLine) {
			if !slices.ContainsFunc(log.Secrets, func(s evidence.Secret) bool { return s.Name == leak.Name }) {
				log.Secrets = append(log.Secrets, evidence.Secret{Name: leak.Name, Line: 1 + strings.Count(head, "\n")})
			}
		}
	}
	return log
}
