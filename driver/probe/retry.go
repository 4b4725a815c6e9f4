package probe

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// retry sends the same write again: after a timeout, after a success, at the same time, and with another body.
var retry = Probe{
	Name: evidence.Retry, Needs: "write", Applies: func(t *target.Target) bool { return t.Write != nil },
	Steps: []Step{
		{Name: evidence.StepHeld, Caption: "Hold writes, send key 1 twice, release"},
		{Name: evidence.StepFinish, Caption: "Retry key 1 until it is settled"},
		{Name: evidence.StepOnce, Caption: "Send key 2"},
		{Name: evidence.StepRepeat, Caption: "Send key 2 again"},
		{Name: evidence.StepRepeatAgain, Caption: "See whether its values change with each repeat, and only then", FollowUp: true},
		{Name: evidence.StepRace, Caption: "Send key 3 to two instances at once"},
		{Name: evidence.StepOtherKey, Caption: "Send key 4 once, to compare values with"},
		{Name: evidence.StepChanged, Caption: "Send key 2 with another body"},
		locateWork,
	},
	Options: []Option{
		{evidence.HasEffect, "counting side effects", "write.effect"},
		{evidence.HasChangedBody, "another body under a used key", "write.changed_body"},
	},
	Replay: replayRetry,
}

const (
	// arrivalBound is the wait for an attempt that may never reach the database, because the service itself holds it back.
	arrivalBound = 300 * time.Millisecond
	// lateEffects is the least wait for what a service does after it has replied.
	lateEffects = 10 * time.Millisecond
	// longestRecheck bounds the pause between two retries.
	longestRecheck = 800 * time.Millisecond
)

type retrier struct {
	*harness.Harness
	in *harness.Instance
	// waitedIn has the statements that were seen waiting under the first hold.
	waitedIn map[string]bool
	// refused is set once a retry has failed for all of Write.Timeout, which need not be shown twice.
	refused bool
	// effectless is set once even a plain write has had no effect, so that no other is waited for.
	effectless bool
	// lag is the time to allow after a reply for what the service does later.
	lag time.Duration
	// totals are from before the current key's first request, and unit is how far one plain write moves them.
	totals, unit harness.Totals
}

func replayRetry(h *harness.Harness) {
	r := &retrier{Harness: h, in: h.Start(), waitedIn: map[string]bool{}}
	locate(h, r.in)
	if before := h.DB.Rows(evidence.KeyHeld); stored(before) {
		h.Fail(errors.New("write.rows selects rows before anything was written: select the rows themselves, not a count, and filter by $1"))
	}
	attempts, heldRows := r.held()
	heldRows = r.finish(attempts, heldRows)
	repeatedRows, latency := r.repeat()

	arrival := min(latency*3/2+reachHandler, time.Second)
	if first := attempts[0]; first.HTTP.Status >= http.StatusInternalServerError {
		arrival = min(arrival, harness.Duration(first.Took())/2) // This stays within the service's own timeout.
	}
	other, racedRows := r.race(arrival)
	r.recount(heldRows)
	r.recount(repeatedRows)

	h.Step(evidence.StepOtherKey, 0)
	r.totals = h.DB.Totals()
	r.awaitDone(evidence.KeyOther, other.Ask(write(h.Target, evidence.KeyOther), patience))
	r.count(evidence.KeyOther)
	r.recount(racedRows)
	h.Keep(h.DB.Rows(evidence.KeyRaced), h.DB.Rows(evidence.KeyRepeated))

	if body := h.Target.Write.ChangedBody; body != "" {
		h.Step(evidence.StepChanged, 0)
		r.totals = nil
		changed := write(h.Target, evidence.KeyRepeated)
		changed.Body = body
		if reply := r.in.Ask(changed, patience); reply.HTTP.Status == http.StatusAccepted {
			h.Pause(max(arrivalBound, r.lag), nil)
		}
		r.count(evidence.KeyRepeated)
	}
	if other.HasLastStacks() {
		locateWrite(h, other)
	}
}

// held returns the two attempts, and the count after the release.
func (r *retrier) held() (attempts evidence.Observations, rows *evidence.Observation) {
	w := r.Target.Write
	r.Step(evidence.StepHeld, 0)
	r.DB.Hold()

	first := r.in.Send(write(r.Target, evidence.KeyHeld))
	r.noteWaiting(awaitWaiting(r.Harness, first))
	keepStacks(r.Harness, r.in, arrivalBound)
	first.Await(w.GiveUp)
	r.Keep(r.DB.Rows(evidence.KeyHeld))

	// The second attempt shows as a wait that began after it was sent.
	sent := r.Now()
	second := r.in.Send(write(r.Target, evidence.KeyHeld))
	r.noteWaiting(r.DB.AwaitSessions(max(arrivalBound, w.GiveUp/4), func(s *evidence.Sessions) bool {
		settled := second.Ended() && second.Status() < http.StatusInternalServerError && second.Status() != http.StatusAccepted
		began := slices.ContainsFunc(s.List, func(s evidence.Session) bool { return s.WaitType == "Lock" && s.Age < r.Now()-sent })
		return s.Waiting() > 1 || began || settled
	}))
	attempts = evidence.Observations{first.Await(0), second.Await(w.GiveUp)}
	addWaiting(r.waitedIn, r.DB.Sessions())

	r.Pause(w.Hold-r.DB.HeldFor(), nil)
	r.DB.Release()
	return attempts, r.count(evidence.KeyHeld)
}

func (r *retrier) noteWaiting(sessions *evidence.Observation) {
	r.Keep(sessions)
	addWaiting(r.waitedIn, sessions)
}

func addWaiting(statements map[string]bool, o *evidence.Observation) {
	if o != nil && o.Sessions != nil {
		for _, s := range o.Sessions.List {
			if s.WaitType == "Lock" {
				statements[s.Query] = true
			}
		}
	}
}

// finish does what the client would, until the held write is settled. It returns the last count.
func (r *retrier) finish(attempts evidence.Observations, rows *evidence.Observation) *evidence.Observation {
	r.Step(evidence.StepFinish, 0)
	reply := attempts.Succeeded().First()
	if reply == nil {
		reply = r.persist(evidence.KeyHeld)
	}
	if waited := r.awaitDone(evidence.KeyHeld, reply); waited || reply.Step == evidence.StepFinish {
		return r.count(evidence.KeyHeld)
	}
	return rows
}

// persist sends a write until it gets a 2xx, or a 4xx with the write stored, and returns the last reply.
func (r *retrier) persist(key int) *evidence.Observation {
	timeout, request := r.Target.Write.Timeout, write(r.Target, key)
	if r.refused {
		timeout = min(timeout, time.Second)
	}
	deadline := time.Now().Add(timeout)
	for pause := firstRecheck; ; pause = min(2*pause, longestRecheck) {
		reply := r.in.Ask(request, timeout)
		left := time.Until(deadline)
		if reply.HTTP.Accepted() || reply.HTTP.TurnedDown() && stored(r.DB.Rows(key)) || r.Err() != nil {
			return reply
		}
		if left <= 0 {
			r.refused = true
			return reply
		}
		r.Pause(min(max(pause, time.Duration(reply.HTTP.RetryAfter)*time.Second), left), nil)
		request.FollowUp = true
	}
}

// awaitDone waits for the rows of an acknowledged write, and for the effect of a stored one. It reports whether it had to.
func (r *retrier) awaitDone(key int, reply *evidence.Observation) (waited bool) {
	if !r.Until(r.Target.Write.Timeout, func() bool {
		rows := stored(r.DB.Rows(key))
		over := rows && (r.effectless || effected(r.Harness, key)) || !rows && !reply.HTTP.Accepted()
		waited = waited || !over
		return over
	}) {
		r.effectless = noteNoEffect(r.Harness, key) && key == evidence.KeyRepeated || r.effectless
	}
	return waited
}

// repeat returns the count after the repeat, and how long one write took to be stored.
func (r *retrier) repeat() (rows *evidence.Observation, latency time.Duration) {
	const key = evidence.KeyRepeated
	r.Step(evidence.StepOnce, 0)
	r.totals = r.DB.Totals()
	sent := time.Now()
	first := r.in.Ask(write(r.Target, key), patience)
	replied := time.Now()
	// Nothing shows that a second row or effect will not come, so it gets longer than the first took.
	if late := r.awaitDone(key, first); late && r.done(key) || first.HTTP.Status == http.StatusAccepted {
		r.lag = 2*time.Since(replied) + 5*lateEffects
	} else if r.Target.Write.Effect != "" {
		r.lag = lateEffects
	}
	latency = time.Since(sent)
	r.Pause(r.lag-lateEffects, nil) // A write that is stored late may store its rows one by one.
	once := r.count(key)
	if !stored(once) {
		r.lag = 0
	}

	sendAgain := func() *evidence.Observation {
		if stored(once) {
			r.persist(key)
		} else {
			r.in.Ask(write(r.Target, key), patience)
		}
		r.Pause(r.lag, nil)
		return r.count(key)
	}
	r.Step(evidence.StepRepeat, 0)
	rows = sendAgain()
	if stored(once) && stored(rows) && rows.Rows.Count == once.Rows.Count && (!rows.Rows.Same(once.Rows) || !maps.Equal(rows.Rows.Moved, once.Rows.Moved)) {
		// Work in the background changes values too, so a pause with no request is the control.
		r.Step(evidence.StepRepeatAgain, 0)
		sendAgain()
		r.Pause(r.lag+latency+reachHandler, nil)
		r.count(key)
		sendAgain()
	}
	return rows, latency
}

func (r *retrier) done(key int) bool { return stored(r.DB.Rows(key)) && effected(r.Harness, key) }

// race returns the second instance, or the first again for a service that cannot run twice, and the count.
func (r *retrier) race(arrival time.Duration) (*harness.Instance, *evidence.Observation) {
	r.Step(evidence.StepStart, 0)
	other, bound := r.in, arrivalBound
	if r.Target.Write.Instances > 1 {
		other, bound = r.Start(), 2*time.Second
	}
	r.Step(evidence.StepRace, 0)
	r.totals = r.DB.Totals()
	r.DB.Hold()
	// Where several statements ran into the first hold, some may be a poller's, which waits with no write under way.
	pollers := map[string]bool{}
	if len(r.waitedIn) > 1 {
		r.Until(reachHandler, func() bool { addWaiting(pollers, r.DB.Sessions()); return len(pollers) > 0 })
	}
	request, sent := write(r.Target, evidence.KeyRaced), time.Now()
	both := []*harness.Pending{r.in.Send(request), other.Send(request)}
	// An attempt may leave at the service's own timeout, so the sample with the most at the lock is kept.
	var fullest *evidence.Observation
	r.Until(bound, func() bool {
		now := r.DB.Sessions()
		if now.Sessions == nil {
			return true
		}
		if fullest == nil || now.Sessions.Waiting() >= fullest.Sessions.Waiting() {
			fullest = now
		}
		answered := countEnded(both, func(p *harness.Pending) bool { return p.Status()/100 == 4 })
		ours := evidence.Sessions{List: slices.DeleteFunc(slices.Clone(fullest.Sessions.List), func(s evidence.Session) bool { return pollers[s.Query] })}
		return ours.Waiting()+answered >= len(both) || ours.Waiting() > 0 && time.Since(sent) > max(arrival, arrivalBound) && countEnded(both, accepted) > 0
	})
	r.noteWaiting(fullest)
	if len(r.waitedIn) > 1 {
		r.Pause(arrival-time.Since(sent), nil)
	}
	r.DB.ReleaseTogether(arrivalBound)
	replies := evidence.Observations{both[0].Await(patience), both[1].Await(patience)}
	r.awaitDone(evidence.KeyRaced, cmp.Or(replies.Succeeded().First(), replies[0]))
	r.Pause(r.lag-lateEffects, nil)
	rows := r.count(evidence.KeyRaced)
	r.Keep(r.in.Counters(), other.Counters())
	return other, rows
}

// count keeps a key's rows, once the service is idle.
func (r *retrier) count(key int) *evidence.Observation {
	awaitIdle(r.Harness)
	rows := r.DB.Rows(key)
	if len(r.totals) > 0 && rows.Rows != nil {
		moved := r.DB.Totals().Since(r.totals)
		if r.unit == nil {
			r.unit = moved
		}
		rows.Rows.Moved = moved.MultiplesOf(r.unit)
	}
	r.Keep(rows)
	return rows
}

// recount corrects the count of an earlier step. A write may have been queued
// then, or between two statements, and so not have shown in the sessions.
func (r *retrier) recount(earlier *evidence.Observation) {
	if earlier.Rows == nil {
		return
	}
	if again := r.DB.Rows(earlier.Rows.Key); again.Rows != nil && again.Rows.Count != earlier.Rows.Count {
		again.Step = earlier.Step
		r.Keep(again)
	}
}
