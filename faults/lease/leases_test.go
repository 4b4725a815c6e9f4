package lease

import (
	"errors"
	"expvar"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func mustTake(t *testing.T, l *leases) *lease {
	t.Helper()
	taken, err := l.take()
	if err != nil {
		t.Fatal(err)
	}
	return taken
}

func TestReleaseHappensOnceHoweverManyRace(t *testing.T) {
	var discards atomic.Int32
	l := newLeases(t.TempDir(), new(expvar.Map))
	l.discard = func(l *leases, dir string) { discards.Add(1); deleteOrRemember(l, dir) }
	for round := range int32(200) {
		taken := mustTake(t, l)
		var racers sync.WaitGroup
		for range 4 {
			racers.Go(taken.release)
			racers.Go(func() { _ = l.releaseAll() })
		}
		racers.Wait()
		if l.free != permits || discards.Load() != round+1 {
			t.Fatalf("round %d: %d permits free after %d discards", round, l.free, discards.Load())
		}
	}
}

func TestATakeThatFailsHalfwayGivesThePermitBack(t *testing.T) {
	l := newLeases(filepath.Join(t.TempDir(), "missing"), new(expvar.Map))
	l.discard = deleteOrRemember
	for range permits + 1 {
		if _, err := l.take(); !errors.Is(err, os.ErrNotExist) || l.free != permits {
			t.Fatalf("%v, with %d permits free", err, l.free)
		}
	}
}

func TestAFailedDeleteIsKeptAndRetried(t *testing.T) {
	root := t.TempDir()
	l := newLeases(root, new(expvar.Map))
	l.discard = deleteOrRemember
	stuck, other := mustTake(t, l), mustTake(t, l)
	if _, err := l.take(); !errors.Is(err, errNoPermit) {
		t.Fatalf("a third lease: %v", err)
	}
	if err := os.WriteFile(indexOf(stuck), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	failure, ok := errors.AsType[*os.PathError](l.releaseAll())
	if !ok || failure.Path != stuck.dir {
		t.Errorf("the failure kept is %v", failure)
	}
	if _, err := os.Stat(other.dir); l.free != permits || err == nil {
		t.Errorf("%d permits are free, and the other lease's folder gives %v", l.free, err)
	}
	os.Remove(indexOf(stuck))
	err := l.retryDeletes()
	if left, _ := os.ReadDir(root); err != nil || len(left) > 0 {
		t.Errorf("after the retry: %v, with %v left", err, left)
	}
}
