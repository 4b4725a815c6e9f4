package repair

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/service"
)

const shell = "/bin/sh"

// BuildError is the compiler's message about a module.
type BuildError string

func (e BuildError) Error() string { return string(e) }

// Build compiles the module to a program. If the fault is the module's, the error is a BuildError.
func (m Module) Build(ctx context.Context, program string) error {
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, ".")
	build.Dir, build.Env = m.Dir, append(os.Environ(), "GOWORK=off", "GOOS=", "GOARCH=")
	output, err := build.CombinedOutput()
	message := strings.TrimSpace(string(output))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("submit builds the module with Go, and go is not on the PATH")
	case message == "" || lacksDownload(message):
		return fmt.Errorf("go cannot build here, whatever is in the module (%w):\n%s", err, message)
	}
	return BuildError(message)
}

// lacksDownload tells a dependency or a toolchain that could not be had from a mistake in the code.
func lacksDownload(message string) bool {
	tried := strings.Contains(message, "go: download") || strings.Contains(message, "GOPROXY=off") || strings.Contains(message, "GOTOOLCHAIN")
	return tried && !strings.Contains("\n"+message, "\n# ")
}

// Submit has the lab judge the built program, and saves the run under out.
func (m Module) Submit(ctx context.Context, l *lab.Lab, program, out string) (*record.Run, *evidence.Bundle, error) {
	return l.Submit(ctx, m.Entry, func(scale int) (*target.Target, error) { return m.target(program, scale) }, out)
}

// target widens the hold alone: the other times are in the README, and a repair may rely on them.
func (m Module) target(program string, scale int) (*target.Target, error) {
	spec := service.Spec{Hold: m.Family.Hold * time.Duration(scale)}
	t, err := faults.Scenario{Entry: m.Entry, Variant: fault.Buggy}.Target(spec)
	if err != nil {
		return nil, err
	}
	start := []string{program}
	if startScript(t) != "" {
		start = []string{shell, startFile, program}
	}
	t.Dir, t.Start, t.Stdin, t.Rescue, t.Counters = m.Dir, start, "", "", ""
	if t.Env == nil {
		t.Env = map[string]string{}
	}
	t.Env["HOLD"] = spec.Hold.String()
	schema, err := os.ReadFile(filepath.Join(m.Dir, schemaFile))
	if errors.Is(err, fs.ErrNotExist) && t.Schema == "" {
		return t, nil
	}
	t.Schema = string(schema)
	return t, err
}
