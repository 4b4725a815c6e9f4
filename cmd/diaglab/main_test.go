package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The test binary stands on PATH as diaglab, and as a small service.
func TestMain(m *testing.M) {
	// Under the race detector, a process otherwise sleeps for a second before it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"diaglab": main, "small-service": smallService})
}

func TestScripts(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	cache, _ := os.UserCacheDir()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CHECKOUT", checkout)
			env.Setenv("XDG_CACHE_HOME", cache) // one PostgreSQL template for all
			env.Setenv("GORACE", os.Getenv("GORACE"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "onejson": oneJSON, "oneline": oneLine},
	})
}

// exits STATUS COMMAND... runs a command and demands that exact status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// onejson demands one JSON value on stdout, and nothing on stderr.
func oneJSON(ts *testscript.TestScript, _ bool, _ []string) {
	if !json.Valid([]byte(ts.ReadFile("stdout"))) || ts.ReadFile("stderr") != "" {
		ts.Fatalf("stdout is not one JSON value, or stderr is not empty")
	}
}

// oneline demands one line on stderr, and nothing on stdout.
func oneLine(ts *testscript.TestScript, _ bool, _ []string) {
	if strings.Count(ts.ReadFile("stderr"), "\n") != 1 || ts.ReadFile("stdout") != "" {
		ts.Fatalf("stderr is not one line, or stdout is not empty")
	}
}
