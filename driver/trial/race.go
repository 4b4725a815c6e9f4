package trial

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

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
			reply := r.ask(q, keys[side], side, r.Target.StartTimeout).Await(0)
			t.Replies = append(t.Replies, *reply.HTTP)
			// Work after the reply is over once the request has added all that it does alone.
			both := slices.Concat(t.State, q.once)
			t.State = r.settle(wait{bound: r.convergence(q), expected: func(s evidence.State) bool {
				return q.lag == 0 || !reply.Succeeded() || writesIn(s) >= writesIn(both) && len(s.Of(evidence.Called)) == len(both.Of(evidence.Called)) && polledIn(s) == polledIn(both)
			}})
		}
		states = append(states, t.State)
		r.keep(r.Complete(o))
		r.reset(p.requests[:]...)
	}
	return states
}

func polledIn(s evidence.State) int {
	return len(s.Where(func(c evidence.Change) bool { return c.Polled }))
}

// A lane is one request of a race. Only one runs at a time, so each point is the running one's, and a trial ends the same way every time.
type lane struct {
	*request
	sent *harness.Pending
	// strike holds it at a point until held is closed.
	strike *strike
	held   chan struct{}
	// ahead counts the points that it has yet to reach, if its turn is to include those after its reply.
	ahead atomic.Int32
	// delayed is the session in which it was blocked, and resume lets that go on.
	delayed int
	resume  func()
}

// proceed lets a lane go on from wherever it stands.
func (l *lane) proceed() {
	if l.strike.struck() && !closed(l.held) {
		close(l.held)
	}
	if l.delayed != 0 {
		l.resume()
		l.delayed = 0
	}
}

// race makes one trial, and reports whether it ended in one of the expected states.
func (r *replica) race(script evidence.Script, expected []evidence.State) (matched bool) {
	p, first := r.pairOf(script)
	a, b := p.requests[first], p.requests[1-first]
	o, t := r.begin(script)
	lanes := [2]*lane{{request: a, held: make(chan struct{})}, {request: b, held: make(chan struct{})}}
	if script.Fault == evidence.BothRead {
		lanes[0].strike, lanes[1].strike = newStrike(a.points[a.firstWrite()]), newStrike(b.points[b.firstWrite()])
	} else {
		lanes[0].strike, lanes[1].strike = newStrike(a.points[script.Point-1]), newStrike(point{})
	}
	// A poller is dear to wait for, and only its own work can get in its way.
	if b.lag > 0 && (r.period == 0 || lanes[0].strike.at.afterReply) {
		lanes[1].ahead.Store(int32(len(slices.DeleteFunc(slices.Clone(b.points), func(p point) bool { return p.Begins }))))
	}
	var running atomic.Int32
	r.watch(func(p *gate.Point) gate.Order {
		side := running.Load()
		if !r.background[p.Key] && !p.Begins {
			lanes[side].ahead.Add(-1)
		}
		if p.Second = side == 1; lanes[side].strike.hits(p) {
			r.hold(lanes[side].held)
		}
		return gate.Order{}
	})
	keys := r.keysFor(p)
	lanes[0].sent = r.send(a, keys[0], first)
	t.Struck = r.awaitPoint(a, lanes[0].strike, lanes[0].sent)
	running.Store(1)
	lanes[1].sent = r.send(b, keys[1], 1-first)
	blocked := r.takeTurns(lanes, &running)
	for _, l := range lanes {
		t.Replies = append(t.Replies, *l.sent.Await(0).HTTP)
	}

	w := wait{expected: r.oneOf(append(expected, r.expected(a), r.expected(b), nil)...), bound: max(r.convergence(a), r.convergence(b))}
	if t.Replies[0].Accepted() && t.Replies[1].Accepted() && len(expected) > 0 {
		w.expected = r.oneOf(expected...)
	} else if a.lag+b.lag > 0 && r.period == 0 {
		w.quiet = w.bound
	}
	t.State = r.settle(w)
	points := r.own(r.Gate.Points())
	for i, p := range points {
		points[i].Blocked = slices.ContainsFunc(blocked, p.At.Equal)
	}
	t.Points = r.shown(points, a, b)
	if _, open := r.sessions(); open || r.crashed() || slices.ContainsFunc(t.Replies, func(e evidence.Exchange) bool { return e.Outcome != evidence.Replied }) {
		r.Until(glance, r.crashed)
		t.Exit = r.renew(a)
	} else {
		r.reset(a, b)
	}
	r.keep(r.Complete(o))
	return w.expected(t.State)
}

// takeTurns runs each lane until it ends or can go no further, and then the other. It returns the times of the points that were blocked.
func (r *replica) takeTurns(lanes [2]*lane, running *atomic.Int32) (blocked []time.Time) {
	deadline := time.Now().Add(r.replyBound(lanes[0].request) + r.replyBound(lanes[1].request) + 2*r.Target.Settle + deadlockTimeout)
	for side := 1; r.Err() == nil && time.Now().Before(deadline); side = 1 - side {
		l, other := lanes[side], lanes[1-side]
		running.Store(int32(side))
		l.proceed()
		if s, waits := r.awaitStandstill(l, other); waits {
			l.delayed, l.resume, blocked = s.Number, r.Gate.Delay(s.Number), append(blocked, s.Last.At)
		}
		if l.sent.Ended() && other.sent.Ended() {
			break
		}
	}
	for _, l := range lanes {
		if l.proceed(); !closed(l.held) {
			close(l.held)
		}
	}
	return blocked
}

// deadlockTimeout is how long a server with the usual settings takes to break a deadlock.
const deadlockTimeout = time.Second

// awaitStandstill waits until a lane has ended, is held, or waits for the other. It returns its session if it waits in the database.
// A lock elsewhere shows only as silence, or as one statement that is tried again and again. So does a slow machine, and
// a request is therefore given time until it has once been seen to use it all.
func (r *replica) awaitStandstill(l, other *lane) (session gate.Session, blocked bool) {
	enough, silence := r.pause(l.request)+l.latency+2*glance, r.silence()
	if r.patient || !r.waitsElsewhere[l.request] {
		enough += r.Target.Settle
	}
	r.Pause(min(2*l.latency, blink), l.sent.Done())
	stands := func() bool {
		over := l.sent.Ended() && (l.ahead.Load() <= 0 || silence() > r.convergence(l.request))
		return over || l.strike.struck() && !closed(l.held) || blocked
	}
	if l.ahead.Load() > 0 {
		enough += r.convergence(l.request)
	}
	r.Until(2*enough, func() bool {
		if stands() {
			return true
		}
		busy := slices.DeleteFunc(r.Gate.Sessions(), func(s gate.Session) bool { return !s.Busy || r.isBackground(s) })
		if i := slices.IndexFunc(busy, func(s gate.Session) bool { return s.Number != other.delayed }); i >= 0 {
			session, blocked = busy[i], r.DB.Blocked() >= len(busy)
		}
		return blocked || silence() > enough
	})
	if !stands() {
		r.waitsElsewhere[l.request] = true
	}
	return session, blocked
}
