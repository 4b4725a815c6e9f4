package shutdown

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/diaglab/diaglab/internal/service"
)

// soundJobService has a worker and no database.
func soundJobService(workers, queue int) (*jobService, *int) {
	s, opened := newJobService(service.New(service.Spec{Hold: time.Minute}, nil)), 0
	_ = s.open() // It only adds hooks and routes.
	s.resources.open = func() (*resources, error) {
		opened++
		r := &resources{worker: service.NewExecutor(workers, queue, jobWorker)}
		r.onClose("worker", r.worker.Close)
		return r, nil
	}
	return s, &opened
}

func TestEveryJobAtTheBoundaryIsRunOrRefused(t *testing.T) {
	for range 200 {
		s, _ := soundJobService(2, 2)
		var accepted, ran atomic.Int32
		var submitters sync.WaitGroup
		first := make(chan struct{})
		started := sync.OnceFunc(func() { close(first) })
		for range 4 {
			submitters.Go(func() {
				for {
					switch _, err := s.start(func(*resources) error { ran.Add(1); return nil }); {
					case err == nil:
						accepted.Add(1)
						started()
					case errors.Is(err, service.ErrStopping):
						return
					}
				}
			})
		}
		<-first
		// A refused job that kept its place would hold the drain until its deadline.
		err := s.runDrain()
		ranByThen := ran.Load()
		submitters.Wait()
		if err != nil || accepted.Load() != ranByThen {
			t.Fatalf("the drain returned %v with %d of %d accepted jobs run", err, ranByThen, accepted.Load())
		}
	}
}

func TestTheDrainGivesUpAtItsDeadline(t *testing.T) {
	s, _ := soundJobService(1, 0)
	s.deadline = time.Millisecond
	if _, err := s.start(func(*resources) error { <-t.Context().Done(); return nil }); err != nil {
		t.Fatal(err)
	}
	if err := s.runDrain(); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestResourcesAreMadeOnFirstUseAndNeverAfterTheStop(t *testing.T) {
	s, opened := soundJobService(1, 1)
	_ = s.Stop() // two of its hooks always fail
	if _, err := s.start(func(*resources) error { return nil }); !errors.Is(err, service.ErrStopping) || *opened != 0 {
		t.Errorf("%v, after opening them %d times", err, *opened)
	}
}

func TestAFailureHalfwayClosesWhatWasMade(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	t.Setenv("DATABASE_URL", "postgres://bad port:x")
	_, err := openResources(service.New(service.Spec{}, nil))
	if left, _ := os.ReadDir(tmp); err == nil || len(left) > 0 {
		t.Errorf("%v, with %v left", err, left)
	}
}
