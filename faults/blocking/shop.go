package blocking

import (
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

const (
	workers     = 2
	reportQueue = 16
	sharedQueue = 256
)

// shop runs every request on a shared executor. A route returns a future.
// That lets it hand slow work to the reports executor and free its worker.
type shop struct {
	*service.Service
	shared         *service.Executor
	reports        *service.Executor
	pool           *pgxpool.Pool
	report         func(*shop) service.Future
	prepare, check func(*shop) error

	stock, prices sync.Mutex
	level         int
	requests      atomic.Int64
}

// reporting is a twin whose report route is the function.
func reporting(report func(*shop) service.Future) fault.Twin {
	return fault.NewTwin(report, func(s *service.Service) *shop { return &shop{Service: s, report: report, check: checkHealth} }, (*shop).open)
}

// offloading is a twin that runs the function on the reports executor, as A's repair does.
func offloading(prepare, check func(*shop) error) fault.Twin {
	return fault.NewTwin(prepare, func(s *service.Service) *shop {
		return &shop{Service: s, report: offload, prepare: prepare, check: check}
	}, (*shop).open)
}

func offload(s *shop) service.Future {
	return s.reports.Submit(func() error { return s.prepare(s) })
}

func sharedWorker(loop func()) { loop() }

func reportWorker(loop func()) { loop() }

func (s *shop) open() (err error) {
	if service.HasDatabase() {
		if s.pool, err = s.Pool(workers, workers); err != nil {
			return err
		}
	}
	s.reports = service.NewExecutor(workers, reportQueue, reportWorker)
	s.shared = service.NewExecutor(workers, sharedQueue, sharedWorker)
	s.OnStop("reports", s.reports.Close)
	s.OnStop("shared", s.shared.Close)
	s.OnStop("drain", s.Drain)
	s.Handle(http.MethodGet, s.Health, s.serveHealth)
	s.Handle(http.MethodGet, s.Slow, s.serveReport)
	return nil
}

func (s *shop) serveHealth(w http.ResponseWriter, r *http.Request) {
	service.Reply(w, s.shared.Submit(func() error { return s.check(s) }).Await(r.Context()))
}

func checkHealth(s *shop) error {
	s.stock.Lock()
	level := s.level
	s.stock.Unlock()
	if level < 0 {
		return errors.New("the stock is negative")
	}
	return nil
}

func (s *shop) serveReport(w http.ResponseWriter, r *http.Request) {
	var result service.Future
	err := s.shared.Submit(func() error { result = s.report(s); return nil }).Await(r.Context())
	if err == nil {
		err = result.Await(r.Context())
	}
	if err == nil {
		s.Counters.Add("reports", 1)
	}
	service.Reply(w, err)
}

// render stands for any work that blocks its thread.
func (s *shop) render() error {
	time.Sleep(s.Hold)
	return nil
}

// recount is slow work with a result.
func (s *shop) recount() int {
	time.Sleep(s.Hold)
	return int(s.requests.Add(1))
}
