package probe

import (
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

// A transaction that has idled this long is not about to commit.
const abandoned evidence.Millis = 1000

// locate makes one write, if that is needed to learn where writes are stored.
func locate(h *harness.Harness, in *harness.Instance) {
	const key = 8
	if h.Target.Write != nil && !h.DB.Located() {
		in.Ask(write(h.Target, key), patience)
		h.DB.Locate(key)
		h.Until(h.Target.Write.Timeout, func() bool { return effected(h, key) })
	}
}

func stored(rows *evidence.Observation) bool { return rows.Rows != nil && rows.Rows.Count > 0 }

func accepted(p *harness.Pending) bool { return p.Status()/100 == 2 }

// effected reports whether a key's effect has come, or none is declared.
func effected(h *harness.Harness, key int) bool {
	return h.Target.Write.Effect == "" || h.Stub.Effected(key)
}

// noteNoEffect records, for a key that is stored and has been waited for, that its effect has not come.
func noteNoEffect(h *harness.Harness, key int) bool {
	missing := stored(h.DB.Rows(key)) && !effected(h, key)
	if missing {
		h.Record(0, evidence.Event{Action: evidence.NoEffect, Key: key, Span: harness.Millis(h.Target.Write.Timeout)})
	}
	return missing
}

// awaitWaiting waits until a write is seen at the lock. A request that was
// turned down will not get there; one that was accepted or timed out still may.
func awaitWaiting(h *harness.Harness, request *harness.Pending) *evidence.Observation {
	var endedAt time.Time
	return h.DB.AwaitSessions(patience, func(s *evidence.Sessions) bool {
		if endedAt.IsZero() && request.Ended() {
			endedAt = time.Now()
		}
		mayGoOn := request.Status() >= http.StatusInternalServerError && time.Since(endedAt) < time.Second
		return s.Waiting() > 0 || !endedAt.IsZero() && !accepted(request) && !mayGoOn
	})
}

// awaitIdle waits until no statement or transaction is open: a write whose
// reply timed out is still on its way to a commit.
func awaitIdle(h *harness.Harness) {
	idle := func(s *evidence.Sessions) bool {
		return !slices.ContainsFunc(s.List, func(s evidence.Session) bool {
			return s.State == "active" || s.State != "idle" && s.Age < abandoned
		})
	}
	if last := h.DB.AwaitSessions(patience, idle); h.Err() == nil && !idle(last.Sessions) {
		h.Keep(last)
		h.Missed("a row count", "the service's statements did not end within "+patience.String())
	}
}
