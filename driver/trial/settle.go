package trial

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/evidence"
)

const (
	// blink is the least time for which a service that has just been disturbed must be quiet.
	blink = 3 * time.Millisecond
	// glance is the least that the search waits for what may still come.
	glance = 25 * time.Millisecond
	// longestStatement bounds the wait for a service that never comes to rest.
	longestStatement = 10 * time.Second
)

// A wait says when a state counts. Each time runs from the service's latest point.
type wait struct {
	// expected reports whether a state is one that a sound service would end in. Such a one counts after quiet.
	expected func(evidence.State) bool
	quiet    time.Duration
	// bound is when any state counts.
	bound time.Duration
	// ages has leases and backoffs run out half way to the bound.
	ages bool
}

// settle waits for the state to converge.
func (r *replica) settle(w wait) (state evidence.State) {
	silence := r.silence()
	if !r.Until(w.bound+longestStatement, func() bool {
		busy, open := r.sessions()
		idle := silence()
		if w.ages && idle > w.bound/2 && !open {
			r.DB.Age()
			w.ages = false
		}
		over := idle >= w.bound || r.crashed()
		if busy || !over && (open || idle < w.quiet) {
			return false
		}
		state, _ = r.state()
		return over || w.expected(state)
	}) {
		state, _ = r.state()
	}
	return state
}

// silence gives a function that tells how long the service's requests have had nothing under way at the gate.
func (r *replica) silence() func() time.Duration {
	active, points := time.Now(), 0
	return func() time.Duration {
		n := len(r.own(r.Gate.Points()))
		// A BEGIN may be a poller's, which would never let the time run.
		if n != points || slices.ContainsFunc(r.Gate.Sessions(), func(s gate.Session) bool { return s.Busy && !s.Last.Begins && !r.isBackground(s) }) {
			active, points = time.Now(), n
		}
		return time.Since(active)
	}
}

// sessions reports whether a statement of the service's requests is under way, and whether one has left a transaction open.
func (r *replica) sessions() (busy, open bool) {
	for _, s := range r.Gate.Sessions() {
		if !r.isBackground(s) {
			busy, open = busy || s.Busy, open || s.Uncommitted || s.InTransaction && !r.idlesInTransaction
		}
	}
	return busy, open
}

func (r *replica) isBackground(s gate.Session) bool {
	return s.Last.Key == "" || r.background[s.Last.Key]
}

// oneOf is a wait's test for some states.
func (r *replica) oneOf(states ...evidence.State) func(evidence.State) bool {
	return func(now evidence.State) bool {
		return slices.ContainsFunc(states, func(s evidence.State) bool { return r.volatile.Stable(s).Same(r.volatile.Stable(now)) })
	}
}

// expected is what a clean run leaves on this copy or, until one has run here, on the first.
func (r *replica) expected(q *request) evidence.State {
	if once, known := r.once[q]; known {
		return once
	}
	return q.once
}

// pause is how long a request's handler may be silent while it is still at work.
func (r *replica) pause(q *request) time.Duration {
	if r.patient {
		return 2*q.gap + r.cold + 2*glance
	}
	return 2*q.gap + blink
}

// convergence is how long a request's work may take to come right.
func (r *replica) convergence(q *request) time.Duration {
	bound := r.pause(q) + glance
	if q.lag > 0 {
		bound += 2 * max(q.lag, r.period)
	}
	return bound
}

// replyBound is how long a reply is waited for. Only a patient copy can prove that none comes.
func (r *replica) replyBound(q *request) time.Duration {
	if r.patient {
		return r.deadline() + r.cold + 2*q.latency
	}
	return r.Target.Settle + r.cold + 10*q.latency
}

// deadline leaves a service whose timeout is just the stated one the time to act on it.
func (r *replica) deadline() time.Duration { return r.Target.Upstream.Deadline * 21 / 20 }
