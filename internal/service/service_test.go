package service

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAFullExecutorRefusesAndCloseWaits(t *testing.T) {
	const workers, queue = 2, 16
	e := NewExecutor(workers, queue, func(loop func()) { loop() })
	gate := make(chan struct{})
	var ran atomic.Int32
	job := func() error { <-gate; ran.Add(1); return nil }
	for i := range workers + queue {
		if _, err := e.Offer(job); err != nil {
			t.Fatalf("job %d: %v", i+1, err)
		}
	}
	reply := httptest.NewRecorder()
	Reply(reply, e.Submit(job).Await(t.Context()))
	if reply.Code != http.StatusServiceUnavailable || reply.Header().Get("Retry-After") == "" {
		t.Errorf("one job too many got %d, with headers %v", reply.Code, reply.Header())
	}
	close(gate)
	if err := e.Close(); err != nil || ran.Load() != workers+queue {
		t.Errorf("Close returned %v after %d jobs", err, ran.Load())
	}
	if _, err := e.Offer(job); !errors.Is(err, ErrStopping) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAFinishedJobFreesItsPlace(t *testing.T) {
	e := NewExecutor(1, 0, func(loop func()) { loop() })
	defer e.Close()
	for range 1000 {
		if err := e.Submit(func() error { return nil }).Await(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestHooksRunInReverseAndSurviveFailures(t *testing.T) {
	s := New(Spec{}, nil)
	var order []string
	add := func(name string, stop func() error) {
		s.OnStop(name, func() error { order = append(order, name); return stop() })
	}
	add("close", func() error { return nil })
	add("fails", func() error { return errors.New("no route") })
	add("panics", func() error { panic("nil map") })
	add("drain", func() error { return nil })
	err := s.Stop()
	if want := []string{"drain", "panics", "fails", "close"}; !slices.Equal(order, want) {
		t.Errorf("they ran as %v", order)
	}
	if err == nil || !strings.Contains(err.Error(), "panics: panic: nil map") || !strings.Contains(err.Error(), "fails: no route") {
		t.Errorf("the failures kept are: %v", err)
	}
}
