package probe

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/rig"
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
func retry(r *rig.Rig) {
	in := r.Start()
	if before := r.DB.Rows(1); before.Rows != nil && before.Rows.Count > 0 {
		r.Fail(errors.New("write.rows selects rows before anything was written: select the rows themselves, not a count, and filter by $1"))
	}
	first, released := retryAfterTimeout(r, in)
	repeated, latency := retryAfterSuccess(r, in)
	arrival := min(latency*3/2+underWayBound, time.Second)
	if first.HTTP.Status >= http.StatusInternalServerError {
		arrival = min(arrival, duration(first.Took())/2) // stay within the service's own timeout
	}
	retryAtOnce(r, in, arrival)
	recount(r, released)
	recount(r, repeated)
	if t := r.Target; t.Write.ChangedBody != "" {
		r.Step(evidence.StepChanged, 0)
		changed := write(t, 2)
		changed.Body = t.Write.ChangedBody
		if reply := in.Ask(changed, patience); reply.HTTP.Status == http.StatusAccepted {
			r.Pause(arrivalBound, nil)
		}
		countWhenIdle(r, 2)
	}
}

// retryAfterTimeout returns the first attempt, and the count after the release.
func retryAfterTimeout(r *rig.Rig, in *rig.Instance) (timedOut, rows *evidence.Observation) {
	w := r.Target.Write
	r.Step(evidence.StepHeld, 0)
	r.DB.Hold()

	first := in.Send(write(r.Target, 1))
	r.Keep(awaitWaiting(r, first))
	timedOut = first.Await(w.GiveUp)
	r.Keep(r.DB.Rows(1))

	// The second attempt shows as a wait that began after it was sent.
	sent := r.Now()
	second := in.Send(write(r.Target, 1))
	r.Keep(r.DB.AwaitSessions(max(arrivalBound, w.GiveUp/4), func(s *evidence.Sessions) bool {
		settled := second.Ended() && second.Status() < http.StatusInternalServerError && second.Status() != http.StatusAccepted
		return s.Waiting() > 1 || waitsSince(s, r.Now()-sent) || settled
	}))
	second.Await(w.GiveUp)

	r.Pause(w.Hold-r.DB.HeldFor(), nil)
	r.DB.Release()
	return timedOut, countWhenIdle(r, 1)
}

func waitsSince(s *evidence.Sessions, age evidence.Millis) bool {
	return slices.ContainsFunc(s.List, func(s evidence.Session) bool { return s.WaitType == "Lock" && s.Age < age })
}

// awaitWaiting waits until a write is seen at the lock. A request that was
// turned down will not get there; one that was accepted or timed out still may.
func awaitWaiting(r *rig.Rig, request *rig.Pending) *evidence.Observation {
	var endedAt time.Time
	return r.DB.AwaitSessions(patience, func(s *evidence.Sessions) bool {
		if endedAt.IsZero() && request.Ended() {
			endedAt = time.Now()
		}
		accepted, mayGoOn := request.Status()/100 == 2, request.Status() >= http.StatusInternalServerError && time.Since(endedAt) < time.Second
		return s.Waiting() > 0 || !endedAt.IsZero() && !accepted && !mayGoOn
	})
}

// retryAfterSuccess returns the count after the repeat, and how long one write took to be stored.
func retryAfterSuccess(r *rig.Rig, in *rig.Instance) (*evidence.Observation, time.Duration) {
	r.Step(evidence.StepRepeat, 1)
	effects := r.Stub.Effects(2)
	sent := time.Now()
	first := in.Ask(write(r.Target, 2), patience)
	lag, late := time.Now(), false
	if first.HTTP.Accepted() {
		r.Until(patience, func() bool {
			rows := r.DB.Rows(2).Rows
			done := rows != nil && rows.Count > 0 && (r.Target.Write.Effect == "" || r.Stub.Effects(2) > effects)
			late = late || !done
			return done
		})
	}
	took, latency := time.Since(lag), time.Since(sent)
	countWhenIdle(r, 2)

	r.Step(evidence.StepRepeat, 2)
	second := in.Ask(write(r.Target, 2), patience)
	// Nothing shows that a second effect will not come, so it gets longer than the first took.
	if late || second.HTTP.Status == http.StatusAccepted {
		r.Pause(2*took+5*lateEffects, nil)
	} else if r.Target.Write.Effect != "" {
		r.Pause(lateEffects, nil)
	}
	return countWhenIdle(r, 2), latency
}

func retryAtOnce(r *rig.Rig, in *rig.Instance, arrival time.Duration) {
	r.Step(evidence.StepStart, 0)
	other := in
	if r.Target.Write.Instances > 1 {
		other = r.Start()
	}
	r.Step(evidence.StepRace, 0)
	r.DB.Hold()
	bystanders := waitingUnasked(r)
	both := []*rig.Pending{in.Send(write(r.Target, 3)), other.Send(write(r.Target, 3))}
	bound := 2 * time.Second
	if other == in {
		bound = arrivalBound
	}
	sent := time.Now()
	r.Keep(r.DB.AwaitSessions(bound, func(s *evidence.Sessions) bool {
		turnedDown := countEnded(both, func(p *rig.Pending) bool { return p.Status()/100 == 4 })
		ours := evidence.Sessions{List: slices.DeleteFunc(slices.Clone(s.List), func(s evidence.Session) bool { return bystanders[s.Query] })}
		return ours.Waiting()+turnedDown >= len(both)
	}))
	outlastBystanders(r, sent.Add(arrival), nil)
	r.DB.Release()
	for _, p := range both {
		p.Await(patience)
	}
	countWhenIdle(r, 3)
	r.Keep(in.Counters(), other.Counters())
}

// waitingUnasked finds the statements that run into the hold with no write
// under way, such as a poller's that locks rows of the table.
func waitingUnasked(r *rig.Rig) map[string]bool {
	statements := map[string]bool{}
	if !r.Target.FixedSequence {
		r.DB.AwaitSessions(underWayBound, func(all *evidence.Sessions) bool {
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
func outlastBystanders(r *rig.Rig, arrival time.Time, early <-chan struct{}) {
	if !r.Target.FixedSequence {
		r.Pause(time.Until(arrival), early)
	}
}

// recount corrects the count of an earlier step. A write may have been queued
// then, or between two statements, and so not have shown in the sessions.
func recount(r *rig.Rig, earlier *evidence.Observation) {
	if earlier.Rows == nil {
		return
	}
	if again := r.DB.Rows(earlier.Rows.Key); again.Rows != nil && *again.Rows != *earlier.Rows {
		again.Step, again.Round = earlier.Step, earlier.Round
		r.Keep(again)
	}
}

// countWhenIdle counts once no statement or transaction is open: a write whose
// reply timed out is still on its way to a commit.
func countWhenIdle(r *rig.Rig, key int) *evidence.Observation {
	idle := func(s *evidence.Sessions) bool {
		return !slices.ContainsFunc(s.List, func(s evidence.Session) bool {
			return s.State == "active" || s.State != "idle" && s.Age < abandoned
		})
	}
	if last := r.DB.AwaitSessions(patience, idle); r.Err() == nil && !idle(last.Sessions) {
		r.Keep(last)
		r.Missed("a row count", "the service's statements did not end within "+patience.String())
	}
	rows := r.DB.Rows(key)
	r.Keep(rows)
	return rows
}
