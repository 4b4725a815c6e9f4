package probe

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

const (
	// arrivalBound is the wait for an attempt that may never reach the database,
	// because the service itself holds it back.
	arrivalBound = 300 * time.Millisecond
	// lateEffects is the least wait for what a service does after it has replied.
	lateEffects = 10 * time.Millisecond
	// A transaction that has idled this long is not about to commit.
	abandoned evidence.Millis = 1000
)

// retry sends the same write again: after a timeout, after a success, at the
// same time, and with another body.
func retry(h *harness.Harness) {
	in := h.Start()
	locate(h, in)
	if before := h.DB.Rows(1); before.Rows != nil && before.Rows.Count > 0 {
		h.Fail(errors.New("write.rows selects rows before anything was written: select the rows themselves, not a count, and filter by $1"))
	}
	first, released := retryAfterTimeout(h, in)
	repeated, latency := retryAfterSuccess(h, in)
	arrival := min(latency*3/2+underWayBound, time.Second)
	if first.HTTP.Status >= http.StatusInternalServerError {
		arrival = min(arrival, duration(first.Took())/2) // stay within the service's own timeout
	}
	retryAtOnce(h, in, arrival)
	recount(h, released)
	recount(h, repeated)
	if t := h.Target; t.Write.ChangedBody != "" {
		h.Step(evidence.StepChanged, 0)
		changed := write(t, 2)
		changed.Body = t.Write.ChangedBody
		if reply := in.Ask(changed, patience); reply.HTTP.Status == http.StatusAccepted {
			h.Pause(arrivalBound, nil)
		}
		countWhenIdle(h, 2)
	}
}

// locate makes one write, if that is needed to learn where writes are stored.
func locate(h *harness.Harness, in *harness.Instance) {
	const key = 8
	if h.Target.Write != nil && !h.DB.Located() {
		in.Ask(write(h.Target, key), h.Target.Write.Timeout)
		h.DB.Locate(key)
	}
}

// retryAfterTimeout returns the first attempt, and the count after the release.
func retryAfterTimeout(h *harness.Harness, in *harness.Instance) (timedOut, rows *evidence.Observation) {
	w := h.Target.Write
	h.Step(evidence.StepHeld, 0)
	h.DB.Hold()

	first := in.Send(write(h.Target, 1))
	h.Keep(awaitWaiting(h, first))
	timedOut = first.Await(w.GiveUp)
	h.Keep(h.DB.Rows(1))

	// The second attempt shows as a wait that began after it was sent.
	sent := h.Now()
	second := in.Send(write(h.Target, 1))
	h.Keep(h.DB.AwaitSessions(max(arrivalBound, w.GiveUp/4), func(s *evidence.Sessions) bool {
		settled := second.Ended() && second.Status() < http.StatusInternalServerError && second.Status() != http.StatusAccepted
		return s.Waiting() > 1 || waitsSince(s, h.Now()-sent) || settled
	}))
	second.Await(w.GiveUp)

	h.Pause(w.Hold-h.DB.HeldFor(), nil)
	h.DB.Release()
	return timedOut, countWhenIdle(h, 1)
}

func waitsSince(s *evidence.Sessions, age evidence.Millis) bool {
	return slices.ContainsFunc(s.List, func(s evidence.Session) bool { return s.WaitType == "Lock" && s.Age < age })
}

// awaitWaiting waits until a write is seen at the lock. A request that was
// turned down will not get there; one that was accepted or timed out still may.
func awaitWaiting(h *harness.Harness, request *harness.Pending) *evidence.Observation {
	var endedAt time.Time
	return h.DB.AwaitSessions(patience, func(s *evidence.Sessions) bool {
		if endedAt.IsZero() && request.Ended() {
			endedAt = time.Now()
		}
		accepted, mayGoOn := request.Status()/100 == 2, request.Status() >= http.StatusInternalServerError && time.Since(endedAt) < time.Second
		return s.Waiting() > 0 || !endedAt.IsZero() && !accepted && !mayGoOn
	})
}

// retryAfterSuccess returns the count after the repeat, and how long one write took to be stored.
func retryAfterSuccess(h *harness.Harness, in *harness.Instance) (*evidence.Observation, time.Duration) {
	h.Step(evidence.StepRepeat, 1)
	effects := h.Stub.Effects(2)
	sent := time.Now()
	first := in.Ask(write(h.Target, 2), patience)
	lag, late := time.Now(), false
	if first.HTTP.Accepted() {
		h.Until(patience, func() bool {
			rows := h.DB.Rows(2).Rows
			done := rows != nil && rows.Count > 0 && (h.Target.Write.Effect == "" || h.Stub.Effects(2) > effects)
			late = late || !done
			return done
		})
	}
	took, latency := time.Since(lag), time.Since(sent)
	countWhenIdle(h, 2)

	h.Step(evidence.StepRepeat, 2)
	second := in.Ask(write(h.Target, 2), patience)
	// Nothing shows that a second effect will not come, so it gets longer than the first took.
	if late || second.HTTP.Status == http.StatusAccepted {
		h.Pause(2*took+5*lateEffects, nil)
	} else if h.Target.Write.Effect != "" {
		h.Pause(lateEffects, nil)
	}
	return countWhenIdle(h, 2), latency
}

func retryAtOnce(h *harness.Harness, in *harness.Instance, arrival time.Duration) {
	h.Step(evidence.StepStart, 0)
	other := in
	if h.Target.Write.Instances > 1 {
		other = h.Start()
	}
	h.Step(evidence.StepRace, 0)
	h.DB.Hold()
	bystanders := waitingUnasked(h)
	both := []*harness.Pending{in.Send(write(h.Target, 3)), other.Send(write(h.Target, 3))}
	bound := 2 * time.Second
	if other == in {
		bound = arrivalBound
	}
	sent := time.Now()
	h.Keep(h.DB.AwaitSessions(bound, func(s *evidence.Sessions) bool {
		turnedDown := countEnded(both, func(p *harness.Pending) bool { return p.Status()/100 == 4 })
		ours := evidence.Sessions{List: slices.DeleteFunc(slices.Clone(s.List), func(s evidence.Session) bool { return bystanders[s.Query] })}
		return ours.Waiting()+turnedDown >= len(both)
	}))
	outlastBystanders(h, sent.Add(arrival), nil)
	h.DB.Release()
	for _, p := range both {
		p.Await(patience)
	}
	countWhenIdle(h, 3)
	h.Keep(in.Counters(), other.Counters())
}

// waitingUnasked finds the statements that run into the hold with no write
// under way, such as a poller's that locks rows of the table.
func waitingUnasked(h *harness.Harness) map[string]bool {
	statements := map[string]bool{}
	if !h.Target.FixedSequence {
		h.DB.AwaitSessions(underWayBound, func(all *evidence.Sessions) bool {
			for _, s := range all.List {
				if s.WaitType == "Lock" {
					statements[s.Query] = true
				}
			}
			return len(statements) > 0
		})
	}
	return statements
}

// outlastBystanders keeps the hold until a write has had time to get there,
// since what was seen waiting may be a poller that had not shown itself before.
func outlastBystanders(h *harness.Harness, arrival time.Time, early <-chan struct{}) {
	if !h.Target.FixedSequence {
		h.Pause(time.Until(arrival), early)
	}
}

// recount corrects the count of an earlier step. A write may have been queued
// then, or between two statements, and so not have shown in the sessions.
func recount(h *harness.Harness, earlier *evidence.Observation) {
	if earlier.Rows == nil {
		return
	}
	if again := h.DB.Rows(earlier.Rows.Key); again.Rows != nil && !again.Rows.Same(earlier.Rows) {
		again.Step, again.Round = earlier.Step, earlier.Round
		h.Keep(again)
	}
}

// countWhenIdle counts once no statement or transaction is open: a write whose
// reply timed out is still on its way to a commit.
func countWhenIdle(h *harness.Harness, key int) *evidence.Observation {
	idle := func(s *evidence.Sessions) bool {
		return !slices.ContainsFunc(s.List, func(s evidence.Session) bool {
			return s.State == "active" || s.State != "idle" && s.Age < abandoned
		})
	}
	if last := h.DB.AwaitSessions(patience, idle); h.Err() == nil && !idle(last.Sessions) {
		h.Keep(last)
		h.Missed("a row count", "the service's statements did not end within "+patience.String())
	}
	rows := h.DB.Rows(key)
	h.Keep(rows)
	return rows
}
