package harness

import (
	"syscall"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/driver/target"
)

func withCache() *target.Target {
	described := testTarget()
	described.Services = map[string][]string{"cache": serveCommand("alone", "${PORT_CACHE}")}
	return described
}

func TestAServiceSharesItsPortAndEndsWithTheHarness(t *testing.T) {
	described := withCache()
	described.Env = map[string]string{"METRICS": "${PORT_METRICS}"}
	h := newHarness(t, described)
	address := "127.0.0.1:" + h.sharedPorts["PORT_CACHE"]
	if !observe.Listening(t.Context(), address) {
		t.Fatalf("it was not awaited (%v)", h.Err())
	}
	first, second := h.Start(), h.Start()
	if first.Expand("127.0.0.1:${PORT_CACHE}") != address || second.Expand("127.0.0.1:${PORT_CACHE}") != address {
		t.Error("the instances were not given its port")
	}
	if first.Expand("${PORT_METRICS}") == second.Expand("${PORT_METRICS}") {
		t.Error("the instances share a port that no service names")
	}
	if tree := first.Children(); len(tree.Processes.List) != 1 {
		t.Error(tree.Describe())
	}
	if _, err := finish(h); err != nil || observe.Listening(t.Context(), address) {
		t.Errorf("it outlived the harness (%v)", err)
	}
}

func TestAServiceThatFailsIsAnErrorWithItsMaskedOutput(t *testing.T) {
	described := testTarget()
	described.Vars = []target.Var{{Name: "PASS", Value: "pass-0815-south"}}
	described.Services = map[string][]string{"cache": {"sh", "-c", "echo refused ${PASS}; exit 3", "${PORT_CACHE}"}}
	wantError(t, newHarness(t, described), "services.cache ended (exit status 3)", "refused [secret PASS]")

	described.Services["cache"], described.StartTimeout = []string{"sh", "-c", "exec sleep 60", "${PORT_CACHE}"}, 50*time.Millisecond
	wantError(t, newHarness(t, described), "services.cache did not listen on 127.0.0.1:${PORT_CACHE}")

	h, _ := start(t, withCache())
	if err := h.services[0].Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wantError(t, h, "services.cache ended (killed by SIGTERM)")
}
