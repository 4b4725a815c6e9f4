package trial

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/evidence"
)

// firstRun finds a request's points and its state. With slow set it allows Target.Settle for each further point.
func (r *replica) firstRun(q *request, warm evidence.State, slow bool) *evidence.Observation {
	quiet := glance
	if slow {
		quiet = max(r.restTime(), 2*r.period)
	}
	o, points := r.cleanRun(q, 0, nil, wait{expected: always, quiet: quiet, bound: quiet})
	// A row that background work looks at may have been on its way through, as in an outbox.
	forgotten := warm.Where(func(c evidence.Change) bool {
		return !o.Trial.State.Touches(c.Table) && !r.polls(c.Table) && slices.ContainsFunc(columnsOf(c), func(c column) bool { return !r.bookkeeping[c] })
	})
	if !q.remembered && r.Err() == nil && (!o.Trial.Replies[0].OK() || len(forgotten) > 0) {
		q.remembered = true
		r.Warn("%s is remembered by the process, so each of its trials costs a restart; switch off the service's cache if you can", q.Name)
		r.restart(true)
		return r.firstRun(q, warm, slow)
	}
	q.points, q.once, r.once[q] = points, o.Trial.State, o.Trial.State
	return o
}

// secondRun keeps the points that come every time, and shows which values do not.
func (r *replica) secondRun(q *request) *evidence.Observation {
	if r.instances[0].HasStacks() {
		r.locate(q)
	}
	o, points := r.cleanRun(q, 1, nil, r.likeOnce(q))
	q.points = slices.DeleteFunc(q.points, func(p point) bool { return !slices.ContainsFunc(points, p.is) })
	if !slices.ContainsFunc(q.points, func(p point) bool { return p.afterReply }) {
		q.lag = 0 // What came late does not come every time, so no trial is to wait for it.
	}
	for i, p := range q.points {
		q.points[i].changes = p.Call && q.once.Touches(p.Text) || slices.ContainsFunc(p.Writes, func(table string) bool { return q.once.Touches(table) || r.polls(table) })
	}
	r.volatile.Learn(q.once, o.Trial.State)
	q.Unfit = ""
	first, second := r.volatile.Stable(q.once), r.volatile.Stable(o.Trial.State)
	reply := o.Trial.Replies[0]
	if reply.OK() {
		r.setAside(slices.Concat(first.Without(second), second.Without(first)).Where(isStamp))
	}
	if !reply.OK() || !first.Same(second) {
		q.Unfit = fmt.Sprintf("does not do the same twice from one starting state: only the first run left %s, and only the second, which got %s, left %s",
			first.Without(second), reply.Answer(), second.Without(first))
	} else if len(q.once) == 0 && reply.Means == evidence.Success {
		q.Unfit = "gets a redirect and changes nothing, as when a form is refused or nobody is signed in"
	}
	q.Idle = len(q.once) == 0 && q.Method != http.MethodGet && q.Method != http.MethodHead
	return o
}

// likeOnce waits for as many writes as a clean run makes, whatever their values.
func (r *replica) likeOnce(q *request) wait {
	return wait{expected: func(s evidence.State) bool { return s.Shape() == q.once.Shape() && writesIn(s) >= writesIn(q.once) }, bound: r.convergence(q)}
}

func writesIn(s evidence.State) (n int) {
	for _, c := range s {
		n += max(c.Writes, 1)
	}
	return n
}

// cleanRun runs a request with no fault, and puts the starting state back. The caller keeps the record.
func (r *replica) cleanRun(q *request, side int, look gate.Decider, w wait) (*evidence.Observation, []point) {
	o, t := r.begin(evidence.Script{Request: q.Name, Fault: evidence.Clean})
	r.watch(look)
	sent := time.Now()
	reply := r.ask(q, r.newKey(), side, r.Target.StartTimeout).Await(0)
	replied := time.Now()
	t.Replies, t.State = []evidence.Exchange{*reply.HTTP}, r.settle(w)
	points := r.own(r.Gate.Points())
	for i, p := range points {
		points[i].afterReply = p.At.After(replied)
	}
	if r.learning && look == nil {
		r.measure(q, points, sent, replied)
	}
	t.Points = r.shown(points, q)
	r.Complete(o)
	r.reset(q)
	return o, points
}

// measure notes a request's times from a clean run that has settled. A busy machine only adds to them, so the lesser count.
func (r *replica) measure(q *request, points []point, sent, replied time.Time) {
	latency, gap := replied.Sub(sent), time.Nanosecond
	for _, p := range points {
		if p.afterReply {
			q.lag = max(q.lag, p.At.Sub(replied))
		} else {
			gap, sent = max(gap, p.At.Sub(sent)), p.At
		}
	}
	q.latency, q.gap = min(latency, cmp.Or(q.latency, latency)), min(gap, cmp.Or(q.gap, gap))
	_, open := r.sessions()
	r.idlesInTransaction = r.idlesInTransaction || open
	r.learnHeaders()
}
