package service

import (
	"context"
	"net/http"
	"sync"
)

// The errors with which an executor turns a job away.
var (
	ErrFull     = Status{http.StatusServiceUnavailable, "too busy"}
	ErrStopping = Status{http.StatusServiceUnavailable, "stopping"}
)

// Future yields one job's result, once.
type Future <-chan error

// Finished is the future of work that has already been done.
func Finished(err error) Future {
	result := make(chan error, 1)
	result <- err
	return result
}

// Await waits for the result. The job goes on if ctx ends first.
func (f Future) Await(ctx context.Context) error {
	select {
	case err := <-f:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Executor runs jobs on a fixed number of workers, with a bounded queue.
type Executor struct {
	jobs    chan func()
	places  chan struct{}
	workers sync.WaitGroup

	mu     sync.Mutex
	sealed bool
}

// NewExecutor starts the workers. Each runs inside runAs, whose name marks the executor in a dump.
func NewExecutor(workers, queue int, runAs func(loop func())) *Executor {
	e := &Executor{jobs: make(chan func(), workers+queue), places: make(chan struct{}, workers+queue)}
	var started sync.WaitGroup
	started.Add(workers)
	for range workers {
		e.workers.Go(func() {
			runAs(func() {
				started.Done()
				for job := range e.jobs {
					job()
				}
			})
		})
	}
	started.Wait()
	return e
}

// Offer queues a job, or turns it away at once.
func (e *Executor) Offer(job func() error) (Future, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sealed {
		return nil, ErrStopping
	}
	select {
	case e.places <- struct{}{}:
	default:
		return nil, ErrFull
	}
	result := make(chan error, 1)
	e.jobs <- func() {
		err := job()
		<-e.places
		result <- err
	}
	return result, nil
}

// Submit is Offer with a refusal as the future's result.
func (e *Executor) Submit(job func() error) Future {
	future, err := e.Offer(job)
	if err != nil {
		return Finished(err)
	}
	return future
}

// Seal turns away every later job. Those already queued still run.
func (e *Executor) Seal() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.sealed {
		e.sealed = true
		close(e.jobs)
	}
}

// Close seals the executor and waits for its jobs.
func (e *Executor) Close() error {
	e.Seal()
	e.workers.Wait()
	return nil
}
