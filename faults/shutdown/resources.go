package shutdown

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/diaglab/diaglab/internal/service"
)

// resources are what jobs need.
type resources struct {
	// ctx ends when the resources are closed, and any job with it.
	ctx    context.Context
	pool   *pgxpool.Pool
	worker *service.Executor
	// closers are hooks, so they too run in reverse. RunEveryHook has them survive one another's failures.
	closers []service.Hook
}

func (r *resources) onClose(name string, stop func() error) {
	r.closers = append(r.closers, service.Hook{Name: name, Stop: stop})
}

func (r *resources) close() error { return service.RunEveryHook(r.closers) }

func jobWorker(loop func()) { loop() }

// openResources closes those already made if it fails halfway.
func openResources(s *service.Service) (*resources, error) {
	r := &resources{}
	file, err := os.Create(filepath.Join(os.TempDir(), s.Service+".lock"))
	if err != nil {
		return nil, err
	}
	r.onClose("file", func() error { return errors.Join(file.Close(), os.Remove(file.Name())) })

	if r.pool, err = service.OpenPool(s.Life, 2, 1); err != nil {
		return nil, errors.Join(err, r.close())
	}
	r.onClose("pool", func() error { r.pool.Close(); return nil })

	ctx, cancel := context.WithCancel(context.Background())
	r.ctx, r.worker = ctx, service.NewExecutor(2, 16, jobWorker)
	r.onClose("worker", func() error { cancel(); return r.worker.Close() })

	scheduler := time.AfterFunc(time.Hour, func() { s.Log.Info("still running") })
	r.onClose("scheduler", func() error { scheduler.Stop(); return nil })
	return r, nil
}

// lazyResources makes the resources on first use, and never after the stop has begun.
type lazyResources struct {
	open func() (*resources, error)

	mu     sync.Mutex
	made   *resources
	sealed bool
}

func (l *lazyResources) get() (_ *resources, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.made != nil:
	case l.sealed:
		err = service.ErrStopping
	default:
		l.made, err = l.open()
	}
	return l.made, err
}

// seal has the worker turn away new jobs, and returns the resources if they were made.
func (l *lazyResources) seal() *resources {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sealed = true; l.made != nil {
		l.made.worker.Seal()
	}
	return l.made
}

func (l *lazyResources) close() error {
	if made := l.seal(); made != nil {
		return made.close()
	}
	return nil
}
