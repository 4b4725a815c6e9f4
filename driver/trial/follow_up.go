package trial

import (
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

// slowPoller is the period past which a poller is not waited for where no verdict needs it.
const slowPoller = 200 * time.Millisecond

// followUp does what a client would after a fault, and sees what the service still holds. It reports whether the service is fit to go on.
func (r *replica) followUp(q *request, t *evidence.Trial) (recovered bool) {
	if t.Fault != evidence.Restart {
		reply := t.Replies[0]
		if r.crashed() || reply.Outcome == evidence.GaveUp || r.noteHeld(q, t) {
			return false
		}
		if !reply.Accepted() && (q.keyed || q.leftOnlyMarks(t.State)) {
			if t.Retry = r.retry(q); t.Retry.Last.Accepted() {
				return !r.crashed() && !r.noteHeld(q, t)
			}
		}
		r.reset(q)
	}
	t.Next = r.persist(q, r.newKey, func(*evidence.Retries) bool { return t.Fault == evidence.StaysDown })
	if w := r.likeOnce(q); t.Next.Last.OK() {
		if r.period > slowPoller && slices.ContainsFunc(q.points, func(p point) bool { return slices.ContainsFunc(p.Writes, r.polls) }) {
			w.bound = r.pause(q) // The reset takes the work away before the poller comes to it.
		}
		r.settle(w)
	} else if t.Next.Last.Outcome == evidence.Refused {
		r.Until(r.replyBound(q), r.crashed) // A supervisor may take a while to end.
	}
	return t.Next.Last.OK() && !r.crashed()
}

// leftOnlyMarks reports whether all that is left is what a clean run writes and takes back, such as a row that stands for a lock.
// Nothing is stored then, so a client may try again even with no key.
func (q *request) leftOnlyMarks(left evidence.State) bool {
	return len(left) > 0 && !slices.ContainsFunc(left, func(c evidence.Change) bool {
		return q.once.Touches(c.Table) || c.Polled || !slices.ContainsFunc(q.points, func(p point) bool { return slices.Contains(p.Writes, c.Table) })
	})
}

// noteHeld records the transactions and advisory locks that a settled trial has left, and reports whether there are any.
func (r *replica) noteHeld(q *request, t *evidence.Trial) bool {
	locks := slices.ContainsFunc(q.points, func(p point) bool { return strings.Contains(p.Text, "advisory_lock") })
	var open bool
	if r.Until(r.completion(q, false).bound, func() bool {
		if _, open = r.sessions(); locks {
			t.Locks = max(r.DB.AdvisoryLocks()-r.locks, 0)
		}
		return !open && t.Locks == 0
	}) {
		return false
	}
	if sessions := r.DB.Sessions().Sessions; open && sessions != nil {
		t.Open = slices.DeleteFunc(sessions.List, func(s evidence.Session) bool { return !strings.HasPrefix(s.State, "idle in transaction") })
	}
	return true
}

// retry sends the request again under its key, until it is acknowledged or is turned down with everything stored.
func (r *replica) retry(q *request) *evidence.Retries {
	key, aged := r.keys[0], false
	retries := r.persist(q, func() string { return key }, func(last *evidence.Retries) bool {
		if now, _ := r.state(); last.Last.TurnedDown() && now.Rows().Shape() == q.once.Rows().Shape() {
			return true
		}
		if !aged {
			r.DB.Age()
			aged = true
		}
		return false
	})
	w := r.completion(q, retries.Last.Accepted())
	if !retries.Last.Accepted() && q.lag == 0 {
		w.bound = r.pause(q) // The retries have given it time enough.
	}
	retries.Aged, retries.State = aged, r.settle(w)
	return retries
}

// persist sends a request until it succeeds, time is up, or enough says so after a try that failed.
func (r *replica) persist(q *request, key func() string, enough func(*evidence.Retries) bool) *evidence.Retries {
	began, bound, timeout := time.Now(), 2*glance+4*q.latency, r.replyBound(q)
	if r.patient {
		bound += 5*r.Target.Settle + r.cold
		timeout = bound
	}
	retries := &evidence.Retries{}
	for pause := time.Millisecond; r.Err() == nil; pause = min(2*pause, bound/8) {
		before := len(r.own(r.Gate.Points()))
		retries.Last = *r.ask(q, key(), 0, timeout).Await(0).HTTP
		retries.Count, retries.Took = retries.Count+1, harness.Millis(time.Since(began))
		retries.Points = len(r.own(r.Gate.Points())) - before
		if retries.Last.Accepted() || r.crashed() || enough(retries) || time.Since(began) > bound && retries.Count > 1 || retries.Last.Outcome == evidence.GaveUp {
			break
		}
		r.Pause(pause, nil)
	}
	return retries
}
