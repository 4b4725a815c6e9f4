package trial

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

// enoughCalls is more than any budget of retries, so an outage need not go on past it.
const enoughCalls = 24

// faultsOf lists a request's trials, the simplest first.
func (k *knowledge) faultsOf(q *request) []evidence.Script {
	var scripts []evidence.Script
	points, durable := q.tried(), q.durable()
	for _, fault := range evidence.SweepFaults {
		for _, i := range points {
			// A BEGIN cannot be told from that of work in the background.
			if q.applies(fault, i, durable) && (!q.points[i].Begins || len(k.background) == 0) {
				scripts = append(scripts, evidence.Script{Request: q.Name, Fault: fault, Point: i + 1})
			}
		}
	}
	return scripts
}

func (q *request) applies(fault evidence.Fault, i int, durable []int) bool {
	p := q.points[i]
	switch fault {
	case evidence.Fails:
		return true
	case evidence.HangUp:
		return !p.afterReply
	case evidence.ReplyLost:
		return slices.Contains(durable, i)
	case evidence.Kill:
		// A restart is dear, and after the last durable point only a retry could show anything.
		return slices.Contains(durable, i) && (q.keyed || i < slices.Max(durable))
	case evidence.Hangs, evidence.StaysDown:
		return p.Call
	}
	return false
}

// durable lists the points that make durable something that the state shows.
func (q *request) durable() (indexes []int) {
	changed := map[int]bool{}
	for i, p := range q.points {
		if changed[p.Session] = changed[p.Session] || p.changes; p.Durable {
			if changed[p.Session] {
				indexes = append(indexes, i)
			}
			changed[p.Session] = false
		}
	}
	return indexes
}

// A strike waits at the gate for one point.
type strike struct {
	at      point
	reached chan struct{}

	mu   sync.Mutex
	seen int
}

func newStrike(at point) *strike { return &strike{at: at, reached: make(chan struct{})} }

// hits reports whether a point is the one, which it then marks. It does so once.
func (s *strike) hits(p *gate.Point) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.Key != s.at.Key {
		return false
	}
	if s.seen++; s.seen != s.at.occurrence {
		return false
	}
	p.Struck = true
	close(s.reached)
	return true
}

func (s *strike) struck() bool { return closed(s.reached) }

// hold keeps a point at the gate.
func (r *replica) hold(until <-chan struct{}) {
	select {
	case <-until:
	case <-r.Done():
	}
}

// sweep makes one trial. It injects the fault again for as often as the script says, and for as long as the
// service makes no further use of the connections that it struck. A later injection counts only if something then runs out.
func (r *replica) sweep(script evidence.Script) {
	q, times := r.named(script.Request), script.Times
	script.Times = 0
	o, t := r.begin(script)
	defer func() { r.keep(r.Complete(o)) }()
	blank, connections := *t, len(r.Gate.Sessions())
	var struck []gate.Session
	for n := 1; r.Err() == nil; n++ {
		r.inject(q, t)
		if t.Fault == evidence.Fails || t.Fault == evidence.HangUp {
			struck = append(struck, r.struckSession()...)
		}
		recovered := r.followUp(q, t)
		abandoned := len(struck) == n && r.unused(struck)
		if abandoned && n == evidence.PoolSize && len(r.Gate.Sessions()) > connections+n/2 {
			t.Abandoned, recovered = n, false
		}
		if !recovered {
			if t.Exit = r.renew(q); n > 1 {
				o.Trial, t.Injected, t.Times = t, n, times
			}
			return
		}
		if r.reset(q); n >= times && (!abandoned || n >= evidence.PoolSize) {
			return
		}
		t = new(blank)
	}
}

// unused reports whether some connections are all still open, with nothing sent on them since.
func (r *replica) unused(earlier []gate.Session) bool {
	sessions := r.Gate.Sessions()
	return !slices.ContainsFunc(earlier, func(was gate.Session) bool {
		return !slices.ContainsFunc(sessions, func(now gate.Session) bool { return now.Number == was.Number && now.Sent == was.Sent })
	})
}

// struckSession is the connection on which the fault was injected, or the last one before a struck call, if it is still open.
func (r *replica) struckSession() []gate.Session {
	number := 0
	for _, p := range r.own(r.Gate.Points()) {
		if number = cmp.Or(p.Session, number); p.Struck {
			break
		}
	}
	return slices.DeleteFunc(r.Gate.Sessions(), func(s gate.Session) bool { return s.Number != number })
}

// inject sends the request with its fault, and notes the reply and the state.
func (r *replica) inject(q *request, t *evidence.Trial) {
	if t.Fault == evidence.Restart {
		// A process that remembered the rehearsal would miss its rows.
		if t.Struck = len(r.Gate.Sessions()) > 0; !t.Struck && !q.remembered {
			r.rehearse(q)
			t.Struck = true
		}
		r.Gate.Cut()
		return
	}
	s, over, killed := newStrike(q.points[t.Point-1]), make(chan struct{}), make(chan struct{})
	end, in := sync.OnceFunc(func() { close(over) }), r.instances[0]
	defer end()
	r.watch(func(p *gate.Point) gate.Order {
		switch hit := s.hits(p); {
		case t.Fault == evidence.StaysDown && p.Key == s.at.Key && s.struck() && !closed(over):
			return gate.Order{Fault: evidence.Fails}
		case !hit:
		case t.Fault == evidence.HangUp:
			r.hold(over)
		case t.Fault == evidence.Kill:
			return gate.Order{Fault: evidence.ReplyLost, Then: func() { in.Kill(); close(killed) }}
		default:
			return gate.Order{Fault: t.Fault, Until: over}
		}
		return gate.Order{}
	})
	sent := r.send(q, r.newKey(), 0)
	if t.Struck = r.awaitPoint(q, s, sent); t.Struck {
		switch t.Fault {
		case evidence.HangUp:
			sent.HangUp()
			r.Pause(r.notice(), nil)
		case evidence.Kill:
			r.Pause(longestStatement, killed)
		case evidence.Hangs:
			t.Outage = r.awaitLettingGo(s, sent)
		case evidence.StaysDown:
			t.Outage = r.countCalls(q, s, sent)
		}
	}
	end()
	t.Replies = []evidence.Exchange{*sent.Await(r.replyBound(q)).HTTP}
	var points []point
	if closed(killed) {
		points = r.own(r.Gate.Points())
		r.restart(false)
	}
	t.State = r.settle(r.aftermath(q, t))
	if points == nil {
		points = r.own(r.Gate.Points())
	}
	t.Points = r.shown(points, q)
}

// awaitPoint waits for as long as the point may yet come.
func (r *replica) awaitPoint(q *request, s *strike, sent *harness.Pending) bool {
	timer := time.NewTimer(r.replyBound(q))
	defer timer.Stop()
	select {
	case <-s.reached:
	case <-timer.C:
	case <-sent.Done():
		r.Pause(r.convergence(q), s.reached)
	}
	return s.struck()
}

// notice is the time that a service is given to see that its client has left.
func (r *replica) notice() time.Duration {
	if r.patient {
		return 2*glance + r.cold/4
	}
	return blink
}

// awaitLettingGo has the client leave while a call hangs. The search does not wait out the deadline.
func (r *replica) awaitLettingGo(s *strike, sent *harness.Pending) *evidence.Outage {
	began, bound := time.Now(), min(2*glance, r.deadline())
	if sent.HangUp(); r.patient {
		bound = r.deadline()
	}
	gaveUp := r.Until(bound, func() bool {
		return slices.ContainsFunc(r.Gate.Points(), func(p gate.Point) bool { return p.Struck && p.Key == s.at.Key && p.Ended })
	})
	return &evidence.Outage{Calls: 1, GaveUp: gaveUp, Waited: harness.Millis(time.Since(began)), Deadline: harness.Millis(r.Target.Upstream.Deadline)}
}

// countCalls lets an outage go on until the service has given up, or has shown that it pauses between its tries.
func (r *replica) countCalls(q *request, s *strike, sent *harness.Pending) *evidence.Outage {
	var times []time.Time
	polled := s.at.afterReply
	// A request may have many calls to make to one route, each of which gets its own tries.
	began, calls := time.Now(), len(slices.DeleteFunc(slices.Clone(q.points), func(p point) bool { return p.Key != s.at.Key || p.occurrence < s.at.occurrence }))
	r.Until(r.replyBound(q), func() bool {
		times = timesOf(r.Gate.Points())[s.at.Key]
		times = times[min(s.at.occurrence-1, len(times)):]
		// A poller's first call may be just ahead of the reply, but its next ones are not.
		polled = polled || sent.Ended() && len(times) <= 2
		silent, enough := time.Since(slices.MaxFunc(append(times, began), time.Time.Compare)), r.pause(q)+r.Target.Settle/2
		if sent.Ended() && !s.at.afterReply {
			enough = r.pause(q) + glance
		}
		return len(times) >= enoughCalls*calls || silent > enough || len(times) > 4 && harness.Millis(pauseBetween(times, len(times))) > evidence.Backoff
	})
	outage := &evidence.Outage{Calls: len(times), Planned: calls, Pause: harness.Millis(pauseBetween(times, 4))}
	if polled {
		outage.Polling = harness.Millis(r.period)
	}
	return outage
}

// aftermath is the wait for what a fault leaves.
func (r *replica) aftermath(q *request, t *evidence.Trial) wait {
	reply := t.Replies[0]
	w := r.completion(q, reply.Accepted())
	switch {
	case t.Fault == evidence.ReplyLost && q.points[t.Point-1].afterReply:
		// Nobody waits for this work, so it may be done again at leisure.
		w.quiet = min(r.restTime(), 3*cmp.Or(r.period, r.Target.Settle))
	case !reply.Accepted() && q.lag > 0 && r.period == 0:
		// What a timer is going to do shows in no row.
		w.quiet = r.pause(q) + q.lag*3/2
	case reply.Outcome != evidence.Replied:
		w.quiet = r.pause(q)
	}
	if q.keyed && !reply.Accepted() {
		// A client would not wait for all to come right before it retried.
		w.bound, w.ages = r.pause(q)+glance, false
	}
	w.bound = max(w.bound, w.quiet)
	return w
}

// completion is the wait for a request's last state.
func (r *replica) completion(q *request, acknowledged bool) wait {
	w := wait{expected: r.oneOf(r.expected(q), nil), bound: r.convergence(q), ages: q.lag > 0}
	if acknowledged {
		w.expected = r.oneOf(r.expected(q))
	}
	if r.patient {
		w.bound += r.Target.Settle*3/2 + 2*r.period
		w.ages = r.period > 0
	}
	return w
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
