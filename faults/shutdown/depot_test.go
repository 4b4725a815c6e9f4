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

// soundDepot has a worker and no database.
func soundDepot(workers, queue int) (*depot, *int) {
	d, opened := newDepot(service.New(service.Spec{Hold: time.Minute}, nil), func(*depot) {}), 0
	d.resources.open = func() (*resources, error) {
		opened++
		r := &resources{worker: service.NewExecutor(workers, queue, jobWorker)}
		r.onClose("worker", r.worker.Close)
		return r, nil
	}
	return d, &opened
}

func TestEveryJobAtTheBoundaryIsRunOrRefused(t *testing.T) {
	for range 200 {
		d, _ := soundDepot(2, 2)
		var accepted, ran atomic.Int32
		var submitters sync.WaitGroup
		first := make(chan struct{})
		started := sync.OnceFunc(func() { close(first) })
		for range 4 {
			submitters.Go(func() {
				for {
					switch _, err := d.start(func(*resources) error { ran.Add(1); return nil }); {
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
		err := d.runDrain()
		ranByThen := ran.Load()
		submitters.Wait()
		if err != nil || accepted.Load() != ranByThen {
			t.Fatalf("the drain returned %v with %d of %d accepted jobs run", err, ranByThen, accepted.Load())
		}
	}
}

func TestTheDrainGivesUpAtItsDeadline(t *testing.T) {
	d, _ := soundDepot(1, 0)
	d.deadline = time.Millisecond
	if _, err := d.start(func(*resources) error { <-t.Context().Done(); return nil }); err != nil {
		t.Fatal(err)
	}
	if err := d.runDrain(); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestResourcesAreMadeOnFirstUseAndNeverAfterTheStop(t *testing.T) {
	d, opened := soundDepot(1, 1)
	_ = d.Stop() // two of its hooks always fail
	if _, err := d.start(func(*resources) error { return nil }); !errors.Is(err, service.ErrStopping) || *opened != 0 {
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
