package trial

import (
	"slices"
	"sync"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

// A pair is two requests. The first always goes to the first instance, whichever is held.
type pair struct {
	requests [2]*request
	sameKey  bool
}

func (p pair) script(first int, fault evidence.Fault, point int) evidence.Script {
	return evidence.Script{Request: p.requests[first].Name, Other: p.requests[1-first].Name, SameKey: p.sameKey, Fault: fault, Point: point}
}

// orders lists which request may go first. A request with itself has only one order.
func (p pair) orders() []int {
	if p.requests[0] == p.requests[1] {
		return []int{0}
	}
	return []int{0, 1}
}

// pairs lists those of which one writes a table that the other touches.
func (r *replica) pairs(requests []*request) []pair {
	var pairs []pair
	for i, a := range requests {
		for _, b := range requests[i:] {
			if r.disturbs(a, b) || r.disturbs(b, a) {
				pairs = append(pairs, pair{requests: [2]*request{a, b}})
			}
			if a == b && a.keyed && len(a.once) > 0 {
				pairs = append(pairs, pair{[2]*request{a, a}, true})
			}
		}
	}
	return pairs
}

func (r *replica) disturbs(writer, other *request) bool {
	return slices.ContainsFunc(writer.once.Rows(), func(c evidence.Change) bool {
		return other.once.Touches(c.Table) || slices.ContainsFunc(other.points, func(p point) bool {
			return mentions(p.Text, c.Table) || slices.ContainsFunc(r.indirect, func(name string) bool { return mentions(p.Text, name) })
		})
	})
}

func (p pair) scripts() []evidence.Script {
	var scripts []evidence.Script
	for _, first := range p.orders() {
		q := p.requests[first]
		for _, i := range q.tried() {
			// To be held before a BEGIN is to be held before the statement after it.
			if !q.points[i].Begins {
				scripts = append(scripts, p.script(first, evidence.Hold, i+1))
			}
		}
	}
	if p.requests[0].firstWrite() > 0 && p.requests[1].firstWrite() > 0 {
		scripts = append(scripts, p.script(0, evidence.BothRead, 0))
	}
	return scripts
}

// firstWrite is the index of the first point that changes the state, or -1.
func (q *request) firstWrite() int { return slices.IndexFunc(q.points, q.changes) }

// pairOf finds a script's pair, and which of the two it has go first.
func (k *knowledge) pairOf(script evidence.Script) (p pair, first int) {
	p = pair{[2]*request{k.named(script.Request), k.named(script.Other)}, script.SameKey}
	if slices.Index(k.requests, p.requests[0]) > slices.Index(k.requests, p.requests[1]) {
		p.requests[0], p.requests[1], first = p.requests[1], p.requests[0], 1
	}
	return p, first
}

func (r *replica) keysFor(p pair) [2]string {
	if key := r.newKey(); p.sameKey {
		return [2]string{key, key}
	}
	return [2]string{r.keys[0], r.newKey()}
}

// serial runs a pair one after the other, in each order, and returns what that leaves.
func (r *replica) serial(p pair) (states []evidence.State) {
	for _, first := range p.orders() {
		o, t := r.begin(p.script(first, evidence.Serial, 0))
		keys := r.keysFor(p)
		for _, side := range []int{first, 1 - first} {
			q := p.requests[side]
			t.Replies = append(t.Replies, *r.ask(q, keys[side], side, r.Target.StartTimeout).Await(0).HTTP)
			w := wait{expected: always, bound: r.convergence(q)}
			if q.lag > 0 {
				w.quiet = w.bound
			}
			t.State = r.settle(w)
		}
		states = append(states, t.State)
		r.Keep(r.Complete(o))
		r.reset(p.requests[:]...)
	}
	return states
}

// lanes tells the points of two requests apart. Until both have been let go, only one is running.
type lanes struct {
	mu       sync.Mutex
	running  int
	both     bool
	sessions map[int]int
	// strikes hold each lane's request at a point, until its channel in resume is closed.
	strikes [2]*strike
	resume  [2]chan struct{}
	// planned has the points that each lane has yet to reach.
	planned [2][]point
}

func (l *lanes) run(lane int, both bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running, l.both = lane, both
}

// of takes a point for the running lane's. With both under way it goes by the plans, and then by the connection.
func (l *lanes) of(p *gate.Point) (lane int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := func(lane int) int {
		return slices.IndexFunc(l.planned[lane], func(planned point) bool { return planned.Key == p.Key })
	}
	lane = l.running
	if earlier, known := l.sessions[p.Session]; l.both && (place(0) < 0) != (place(1) < 0) {
		lane = min(place(0), 0) * -1
	} else if l.both && known && !p.Call {
		lane = earlier
	}
	if i := place(lane); i >= 0 {
		l.planned[lane] = slices.Delete(l.planned[lane], i, i+1)
	}
	l.sessions[p.Session] = lane
	return lane
}

// race makes one trial, and reports whether it ended in one of the expected states.
func (r *replica) race(script evidence.Script, expected []evidence.State) (matched bool) {
	p, first := r.pairOf(script)
	a, b := p.requests[first], p.requests[1-first]
	o, t := r.begin(script)
	l := &lanes{sessions: map[int]int{}, resume: [2]chan struct{}{make(chan struct{}), make(chan struct{})}, planned: [2][]point{slices.Clone(a.points), slices.Clone(b.points)}}
	if script.Fault == evidence.BothRead {
		l.strikes = [2]*strike{newStrike(a.points[a.firstWrite()]), newStrike(b.points[b.firstWrite()])}
	} else {
		l.strikes = [2]*strike{newStrike(a.points[script.Point-1]), newStrike(point{})}
	}
	r.Gate.Watch(func(p *gate.Point) gate.Order {
		if !r.background[p.Key] {
			lane := l.of(p)
			if p.Second = lane == 1; l.strikes[lane].hits(p) {
				r.hold(l.resume[lane])
			}
		}
		return gate.Order{}
	})
	keys := r.keysFor(p)
	sent := []*harness.Pending{r.send(a, keys[0], first), nil}
	t.Struck = r.awaitPoint(a, l.strikes[0], sent[0])
	l.run(1, false)
	sent[1] = r.send(b, keys[1], 1-first)
	blocked := r.awaitStandstill(b, sent[1], l.strikes[1].reached)
	before := len(r.own(r.Gate.Points()))

	l.run(0, !sent[1].Ended() && !l.strikes[1].struck())
	close(l.resume[0])
	if l.strikes[1].struck() {
		r.awaitStandstill(a, sent[0], nil)
		l.run(1, !sent[0].Ended())
	}
	close(l.resume[1])
	for _, pending := range sent {
		t.Replies = append(t.Replies, *pending.Await(r.replyBound(a) + 2*b.latency + deadlockTimeout).HTTP)
	}
	w := wait{expected: r.oneOf(append(expected, r.expected(a), r.expected(b), nil)...), bound: max(r.convergence(a), r.convergence(b))}
	if t.Replies[0].Accepted() && t.Replies[1].Accepted() && len(expected) > 0 {
		w.expected = r.oneOf(expected...)
	} else if a.lag+b.lag > 0 {
		w.quiet = w.bound
	}
	t.State = r.settle(w)
	if t.Points = r.shown(r.own(r.Gate.Points()), a, b); blocked && before > 0 && before <= len(t.Points) {
		t.Points[before-1].Blocked = true
	}
	if _, open := r.sessions(); open || r.crashed() || slices.ContainsFunc(t.Replies, func(e evidence.Exchange) bool { return e.Outcome != evidence.Replied }) {
		r.Until(glance, r.crashed)
		t.Exit = r.renew(a)
	} else {
		r.reset(a, b)
	}
	r.Keep(r.Complete(o))
	return w.expected(t.State)
}

// deadlockTimeout is how long a server with the usual settings takes to break a deadlock.
const deadlockTimeout = time.Second

// awaitStandstill waits until a request has ended, is held, or waits for the other. It reports whether it waits in the
// database. A lock inside the process shows only as silence, or as one statement that is tried again and again.
func (r *replica) awaitStandstill(q *request, sent *harness.Pending, held <-chan struct{}) (blocked bool) {
	enough, silence := r.pause(q)+q.latency+2*glance, r.silence()
	r.Pause(min(2*q.latency, blink), sent.Done())
	r.Until(4*enough, func() bool {
		if sent.Ended() || closed(held) {
			return true
		}
		busy, _ := r.sessions()
		blocked = busy && r.DB.Blocked()
		return blocked || silence() > enough
	})
	return blocked
}
