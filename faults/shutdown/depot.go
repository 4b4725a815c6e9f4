package shutdown

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

// depot accepts jobs and runs them later. A fault replaces one of its parts.
type depot struct {
	*service.Service
	resources  lazyResources
	pending    sync.WaitGroup
	streams    context.Context
	endStreams context.CancelFunc
	deadline   time.Duration

	// mu decides between stopping and submitting.
	mu       sync.Mutex
	stopping bool

	register func(*depot)
	submit   func(*depot, *service.Executor, func() error) (service.Future, error)
	drain    func(*depot) error
}

func twin(code any, replace func(*depot)) fault.Twin {
	return fault.Twin{
		Code:   code,
		Setup:  func(s *service.Service) error { newDepot(s, replace); return nil },
		Adjust: startedBy(execService),
	}
}

func newDepot(s *service.Service, replace func(*depot)) *depot {
	d := &depot{Service: s, deadline: s.Grace() * 4 / 5, register: drainThenClose, submit: submitUnlessStopping, drain: drainWithDeadline}
	d.resources.open = func() (*resources, error) { return openResources(s) }
	d.streams, d.endStreams = context.WithCancel(context.Background())
	replace(d)
	d.register(d)
	d.Handle(http.MethodGet, d.Health, service.OK)
	d.Handle(http.MethodGet, d.Ready, d.serveReady)
	d.Handle(http.MethodPost, d.Write, d.serveJob)
	d.Handle(http.MethodGet, d.Slow, d.serveSlow)
	d.Handle(http.MethodGet, d.Stream, d.serveStream)
	return d
}

// addUnreliableHooks adds two hooks that fail, as some hook of a real service one day will.
func (d *depot) addUnreliableHooks() {
	d.OnStop("deregister", func() error { return errors.New("the registry is unreachable") })
	d.OnStop("flush metrics", func() error { panic("the exporter was never started") })
}

// runDrain runs on the stopping goroutine, never on the worker that it waits for.
func (d *depot) runDrain() error {
	d.mu.Lock()
	d.stopping = true
	d.resources.seal()
	d.mu.Unlock()
	return d.drain(d)
}

func (d *depot) awaitJobs(ctx context.Context) error {
	done := make(chan error, 1)
	go func() { d.pending.Wait(); done <- nil }()
	return service.Future(done).Await(ctx)
}

func (d *depot) serveReady(w http.ResponseWriter, _ *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopping {
		service.Reply(w, service.ErrStopping)
		return
	}
	service.Reply(w, nil)
}

func (d *depot) start(job func(*resources) error) (service.Future, error) {
	r, err := d.resources.get()
	if err != nil {
		return nil, err
	}
	return d.submit(d, r.worker, func() error { return job(r) })
}

func (d *depot) serveJob(w http.ResponseWriter, r *http.Request) {
	key := r.URL.Query().Get("key")
	_, err := d.start(func(r *resources) error {
		_, err := d.Insert(r.ctx, r.pool, "insert into orders (key, qty) values ($1, $2) returning id", key, 1)
		return err
	})
	if err == nil {
		w.WriteHeader(http.StatusAccepted)
	}
	service.Reply(w, err)
}

func (d *depot) serveSlow(w http.ResponseWriter, r *http.Request) {
	result, err := d.start(func(r *resources) error {
		select {
		case <-time.After(d.Hold):
			return nil
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	})
	if err == nil {
		err = result.Await(r.Context())
	}
	service.Reply(w, err)
}

func (d *depot) serveStream(w http.ResponseWriter, r *http.Request) {
	if service.Backlog(w) == nil {
		select {
		case <-r.Context().Done():
		case <-d.streams.Done():
		}
	}
}
