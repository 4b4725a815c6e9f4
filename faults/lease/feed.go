package lease

import (
	"context"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

const (
	tick = 20 * time.Millisecond
	// The pool outlasts the rounds of the probe.
	connections = 8
)

// feed serves endless streams, each under a lease. A fault replaces one of its parts.
type feed struct {
	*service.Service
	leases *leases
	pool   *pgxpool.Pool
	// events is a source that has gone quiet. The rescue closes it.
	events chan string

	pump    func(*feed, *stream) error
	onEnd   func(*feed, *lease)
	discard func(*leases, string)
	produce func(context.Context, chan<- string)
}

// stream is one client's reply.
type stream struct {
	ctx   context.Context
	w     http.ResponseWriter
	lease *lease
}

func (s *stream) send(line string) error { return service.Emit(s.w, line) }

func twin(code any, replace func(*feed)) fault.Twin {
	return fault.NewTwin(code, func(s *service.Service) *feed {
		f := &feed{Service: s, pump: pumpTicks, onEnd: countAndRelease, discard: deleteOrRemember}
		replace(f)
		return f
	}, (*feed).open)
}

// pumping is a twin that fills its streams with the function.
func pumping(pump func(*feed, *stream) error) fault.Twin {
	return twin(pump, func(f *feed) { f.pump = pump })
}

func (f *feed) open() (err error) {
	if service.HasDatabase() {
		if f.pool, err = f.Pool(connections, 1); err != nil {
			return err
		}
	}
	f.events = make(chan string)
	f.leases = newLeases(os.TempDir(), &f.Counters)
	f.leases.discard = f.discard
	f.Counters.Add("ended", 0)
	f.Reclaim(func() { close(f.events) })
	f.OnStop("leases", f.leases.releaseAll)
	f.OnStop("drain", f.Drain)
	f.Handle(http.MethodGet, f.Health, service.OK)
	f.Handle(http.MethodGet, f.Stream, f.serveStream)
	return nil
}

func (f *feed) serveStream(w http.ResponseWriter, r *http.Request) {
	taken, err := f.leases.take()
	if err != nil {
		service.Reply(w, err)
		return
	}
	f.Reclaim(func() { taken.release(); os.RemoveAll(taken.dir) })
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer f.AtRescue(cancel)()

	// A stream ends only by an error, the client's leaving. If that came during the backlog, the pump meets it too.
	_ = service.Backlog(w)
	_ = f.pump(f, &stream{ctx, w, taken})
	f.onEnd(f, taken)
	f.Log.Info("stream closed")
	f.afterStream(taken)
}

// afterStream ends the work that goes on beside a stream. Only then can retryDeletes succeed.
func (f *feed) afterStream(taken *lease) {
	os.Remove(indexOf(taken))
	if err := f.leases.retryDeletes(); err != nil {
		f.Log.Warn("cannot delete", "error", err)
	}
}

func pumpTicks(_ *feed, s *stream) error {
	for {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case now := <-time.After(tick):
			if err := s.send(now.Format(time.TimeOnly)); err != nil {
				return err
			}
		}
	}
}
