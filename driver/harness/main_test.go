package harness

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
)

// patience bounds the wait for what should happen at once.
const patience = 20 * time.Second

var (
	testServer *postgres.Server
	openServer = sync.OnceValue(func() (err error) {
		testServer, err = postgres.Open(context.Background(), "")
		return err
	})
)

// The test binary is also the service under test.
func TestMain(m *testing.M) {
	if len(os.Args) > 3 && os.Args[1] == "serve" {
		serve(os.Args[2], os.Args[3])
	}
	status := m.Run()
	if testServer != nil {
		if err := testServer.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

func serveCommand(mode, port string) []string {
	self, _ := os.Executable() // starting it reports any failure
	return []string{self, "serve", mode, port}
}

func testTarget() *target.Target {
	return &target.Target{Start: serveCommand("alone", "${PORT}"), StartTimeout: patience, Health: get("/").Request, KeepBodies: true}
}

func newHarness(t *testing.T, described *target.Target) *Harness {
	h := New(t.Context(), described, func(context.Context) (*postgres.Server, error) {
		err := openServer()
		return testServer, err
	})
	t.Cleanup(func() {
		if _, closed := closedHarnesses.LoadAndDelete(h); !closed {
			_, _ = h.Close(evidence.NoProbe) // a test that cares for the result calls finish
		}
	})
	return h
}

var closedHarnesses sync.Map

// finish closes a harness before the test's end does.
func finish(h *Harness) (*evidence.Bundle, error) {
	closedHarnesses.Store(h, true)
	return h.Close(evidence.NoProbe)
}

func start(t *testing.T, described *target.Target) (*Harness, *Instance) {
	t.Helper()
	h := newHarness(t, described)
	in := h.Start()
	if h.Err() != nil {
		t.Fatal(h.Err())
	}
	return h, in
}

func get(path string) Request {
	return Request{Role: evidence.RoleHealth, Request: target.Request{Method: "GET", Path: path}}
}

func await(t *testing.T, h *Harness, what string, condition func() bool) {
	t.Helper()
	if !h.Until(patience, condition) {
		t.Fatalf("waited in vain for %s (%v)", what, h.Err())
	}
}

func wantError(t *testing.T, h *Harness, parts ...string) {
	t.Helper()
	h.Pause(patience, nil)
	bundle, err := finish(h)
	for _, part := range parts {
		if err == nil || bundle.Complete || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
