package rollout

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

var errUnavailable = service.Status{Code: http.StatusServiceUnavailable, Reason: "unavailable"}

// site serves a catalogue that it loads at start-up. A fault replaces one of its parts.
type site struct {
	*service.Service
	pool             *pgxpool.Pool
	entries          atomic.Int64
	loaded, stopping atomic.Bool

	ready func(*site) bool
	live  func(context.Context, *site) error
	stop  func(*site) error
}

func twin(code any, replace func(*site)) fault.Twin {
	return fault.NewTwin(code, func(base *service.Service) *site {
		s := &site{Service: base, ready: readyOnceLoaded, live: liveWhileRunning, stop: serveOnThenDrain}
		replace(s)
		return s
	}, (*site).open)
}

// open refuses to start without the database, which is not optional.
func (s *site) open() (err error) {
	if s.pool, err = s.Pool(1, 1); err != nil {
		return err
	}
	s.AfterListen = s.load
	s.OnStop("drain", func() error { return s.stop(s) })
	s.Handle(http.MethodGet, s.Health, func(w http.ResponseWriter, r *http.Request) { service.Reply(w, s.live(r.Context(), s)) })
	s.Handle(http.MethodGet, s.Ready, s.serveReady)
	s.Handle(http.MethodGet, s.Traffic, s.serveCatalog)
	return nil
}

// load is the start-up task. It takes the length of the hold.
func (s *site) load() error {
	var entries int64
	if err := s.pool.QueryRow(s.Life, s.SQL("select count(*) from orders, pg_sleep($1)"), s.Hold.Seconds()).Scan(&entries); err != nil {
		return err
	}
	s.entries.Store(entries)
	s.loaded.Store(true)
	s.Log.Info("start-up tasks are done")
	return nil
}

func (s *site) serveReady(w http.ResponseWriter, _ *http.Request) {
	if !s.ready(s) {
		service.Reply(w, errUnavailable)
		return
	}
	service.Reply(w, nil)
}

// serveCatalog does without prices when the dependency is down.
func (s *site) serveCatalog(w http.ResponseWriter, r *http.Request) {
	if !s.loaded.Load() {
		service.Reply(w, service.Status{Code: http.StatusInternalServerError, Reason: "internal error"})
		return
	}
	fmt.Fprintf(w, `{"entries":%d,"priced":%t}`, s.entries.Load(), s.fetchPrices(r.Context()) == nil)
}

func (s *site) fetchPrices(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return s.Call(ctx, http.MethodGet, s.Price, "")
}
