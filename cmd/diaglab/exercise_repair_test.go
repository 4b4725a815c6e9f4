package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// This script builds with Go, so it gets the caches of the go that runs the tests, and no network.
func TestRepairScript(t *testing.T) {
	names := []string{"GOCACHE", "GOMODCACHE"}
	folders, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files:               []string{"testdata/repair.txtar"},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for i, folder := range strings.Split(strings.TrimSpace(string(folders)), "\n") {
				env.Setenv(names[i], folder)
			}
			env.Setenv("GOPROXY", "off")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "onejson": oneJSON, "oneline": oneLine},
	})
}
