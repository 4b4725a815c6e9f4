package shutdown

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

// jobService accepts jobs and runs them later. A fault replaces one of its parts.
type jobService struct {
	*service.Service
	resources  lazyResources
	pending    sync.WaitGroup
	streams    context.Context
	endStreams context.CancelFunc
	deadline   time.Duration

	// mu decides between stopping and submitting.
	mu       sync.Mutex
	stopping bool

	register func(*jobService)
	submit   func(*jobService, *service.Executor, func() error) (service.Future, error)
	drain    func(*jobService) error
}

func twin(code any, replace func(*jobService)) fault.Twin {
	t := fault.NewTwin(code, func(base *service.Service) *jobService {
		s := newJobService(base)
		replace(s)
		return s
	}, (*jobService).open)
	t.Adjust = startedBy(execService)
	return t
}

func newJobService(base *service.Service) *jobService {
	return &jobService{Service: base, register: drainThenClose, submit: submitUnlessStopping, drain: drainWithDeadline}
}

func (s *jobService) open() error {
	s.deadline = cmp.Or(s.deadline, s.Grace()*4/5)
	s.resources.open = func() (*resources, error) { return openResources(s.Service) }
	s.streams, s.endStreams = context.WithCancel(context.Background())
	s.register(s)
	s.Handle(http.MethodGet, s.Health, service.OK)
	s.Handle(http.MethodGet, s.Ready, s.serveReady)
	s.Handle(http.MethodPost, s.Write, s.serveJob)
	s.Handle(http.MethodGet, s.Slow, s.serveSlow)
	s.Handle(http.MethodGet, s.Stream, s.serveStream)
	return nil
}

// addUnreliableHooks adds two hooks that fail, as some hook of a real service one day will.
func (s *jobService) addUnreliableHooks() {
	s.OnStop("deregister", func() error { return errors.New("the registry is unreachable") })
	s.OnStop("flush metrics", func() error { panic("the exporter was never started") })
}

// runDrain runs on the stopping goroutine, never on the worker that it waits for.
func (s *jobService) runDrain() error {
	s.mu.Lock()
	s.stopping = true
	s.resources.seal()
	s.mu.Unlock()
	return s.drain(s)
}

func (s *jobService) awaitJobs(ctx context.Context) error {
	done := make(chan error, 1)
	go func() { s.pending.Wait(); done <- nil }()
	return service.Future(done).Await(ctx)
}

func (s *jobService) serveReady(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		service.Reply(w, service.ErrStopping)
		return
	}
	service.Reply(w, nil)
}

func (s *jobService) start(job func(*resources) error) (service.Future, error) {
	r, err := s.resources.get()
	if err != nil {
		return nil, err
	}
	return s.submit(s, r.worker, func() error { return job(r) })
}

func (s *jobService) serveJob(w http.ResponseWriter, r *http.Request) {
	key := r.URL.Query().Get("key")
	_, err := s.start(func(r *resources) error {
		_, err := s.Insert(r.ctx, r.pool, "insert into orders (key, qty) values ($1, $2) returning id", key, 1)
		return err
	})
	if err == nil {
		w.WriteHeader(http.StatusAccepted)
	}
	service.Reply(w, err)
}

func (s *jobService) serveSlow(w http.ResponseWriter, r *http.Request) {
	result, err := s.start(func(r *resources) error {
		select {
		case <-time.After(s.Hold):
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

func (s *jobService) serveStream(w http.ResponseWriter, r *http.Request) {
	if service.Backlog(w) == nil {
		select {
		case <-r.Context().Done():
		case <-s.streams.Done():
		}
	}
}
