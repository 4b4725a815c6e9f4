package probe

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const (
	// dumpBound is the wait for a dump that shows the slow requests under way. They may hold up pprof too.
	dumpBound  = 400 * time.Millisecond
	watchEvery = 50 * time.Millisecond
	// Sent this far apart, slow requests go to the workers that are still free. All are sent within longestStagger.
	stagger, longestStagger = 5 * time.Millisecond, 40 * time.Millisecond
	// The driver stops waiting once the stacks have shown no way forward for this share of Slow.Timeout.
	stallShare = 20
	// A window this short may have been used up by the wait for a dump.
	shortWindow evidence.Millis = 100
)

// window is one run of the slow requests.
type window struct {
	*starver
	// bound limits the wait for a dump with the slow requests in it.
	bound time.Duration
	// unseen is set if no such dump came while all of them were still going.
	unseen bool

	slow     []*harness.Pending
	deadline time.Time
	took     time.Duration
	// first and worst are among the health checks in the window.
	first, worst *check
	// load is what was busy before the latest check, and history what was in each dump so far.
	load    stacks.Tasks
	history []stacks.Tasks
	// stall is the dump since which none has shown a way forward, and stalledFor the time from it to the latest.
	stall      *evidence.Observation
	stalledFor evidence.Millis
	stuck      bool
}

// check is one health request, with what was seen just before it and while it waited.
type check struct {
	health *evidence.Observation
	seen   evidence.Observations
	// waiting counts the dumps that show it parked or blocked.
	waiting int
}

func (s *starver) run(load int, bound time.Duration) *window {
	t, w, began := s.Target, &window{starver: s, bound: bound}, time.Now()
	s.Stub.SetDelay(t.Upstream.Delay, nil)
	s.Record(0, evidence.Event{Action: evidence.UpstreamSlow, Span: harness.Millis(t.Upstream.Delay)})
	s.Record(0, evidence.Event{Action: evidence.Loaded, Count: load, Span: harness.Millis(t.HealthTimeout)})
	idle := s.in.Descriptors()
	w.deadline = began.Add(t.Slow.Timeout)
	for range load {
		if w.slow = append(w.slow, s.in.Send(slow(t))); s.in.Workers() > 1 {
			s.Pause(min(stagger, longestStagger/time.Duration(load)), nil)
		}
	}
	before := w.awaitUnderWay(idle)
	if len(s.healthRoutes) > 0 {
		s.Until(reachHandler, func() bool { return s.Stub.Delayed() >= load })
		s.Stub.SetDelay(t.Upstream.Delay, s.healthRoutes)
	}
	s.Keep(s.in.CPU())
	w.watchHealth(before)
	s.Stub.SetDelay(0, nil)
	w.collect()
	w.took = time.Since(began)
	return w
}

// awaitUnderWay waits until two dumps in a row show the slow requests in their handlers, and
// returns the second. With no stacks it waits until their connections have been accepted.
func (w *window) awaitUnderWay(idle *evidence.Observation) (dump *evidence.Observation) {
	load := len(w.slow)
	if w.rest == nil || w.rest.Stacks == nil {
		w.Until(reachHandler, func() bool { return len(newSockets(idle, w.in.Descriptors())) >= load || w.closed() })
		return nil
	}
	previous, began, steady := -1, time.Now(), false
	changed := began
	w.Until(w.bound, func() bool {
		dump = w.in.StacksWithin(w.bound)
		busy := w.busy(dump)
		arrived := busy.With(stacks.Handler)
		if len(arrived) == 0 && time.Since(began) > reachHandler {
			arrived = busy // Its server may not be net/http.
		}
		turnedAway := countEnded(w.slow, func(*harness.Pending) bool { return true })
		// Beside computing workers a dump is slow, so one is enough if it shows the work handed over.
		handedOver := min(busy.With(stacks.Handler).Parked().Count(), busy.Lacking(stacks.Handler).Doing(stacks.Computing).Count()) >= load
		if busy.Count() != previous {
			changed = time.Now()
		}
		// The rest will not arrive while the server has no thread for them, unless it is still starting threads.
		full := len(busy) > 0 && len(busy.Saturated(dump.Stacks.Dump)) > 0 && time.Since(changed) > reachHandler/2
		steady, previous = handedOver || full || busy.Count() == previous && arrived.Count()+turnedAway >= load, busy.Count()
		return steady || w.closed()
	})
	w.unseen = time.Since(began) > reachHandler && (!steady || w.closed())
	return dump
}

// watchHealth asks for health until the window closes, since the slow requests
// may hold it up for only part of their time. It keeps the first check and any that is far worse.
func (w *window) watchHealth(before *evidence.Observation) {
	w.first = w.ask(health(w.Target), before)
	w.worst = w.first
	w.Keep(w.first.seen...)
	for pause := firstRecheck; !w.pastTimeout() && !w.Until(pause, w.over) && w.Err() == nil; pause = min(2*pause, 2*watchEvery) {
		c := w.ask(unkept(followUp(health(w.Target))), w.in.StacksWithin(w.bound))
		if !c.health.Succeeded() || c.health.Took() > max(w.worst.health.Took(), 2*w.first.health.Took(), harness.Millis(firstRecheck)) {
			w.worst = c
		}
	}
	w.Keep(w.worst.health)
	w.Keep(w.worst.seen...)
}

// ask sends health, and watches the service for as long as it waits.
func (w *window) ask(request harness.Request, before *evidence.Observation) *check {
	c, pending := &check{seen: evidence.Observations{before}}, w.in.Send(request)
	w.load = w.busy(before)
	var dumps evidence.Observations
	var cpu, sessions *evidence.Observation
	for pause := 2 * time.Millisecond; !pending.Ended() && !w.givenUp(); pause = min(2*pause, watchEvery) {
		if w.Pause(pause, pending.Done()); pending.Ended() {
			break
		}
		dump, cpuNow, sessionsNow := w.in.Stacks(), w.in.CPU(), w.DB.Sessions()
		if w.noteStall(dump); pending.Ended() || w.closed() {
			continue
		}
		dumps, cpu, sessions = append(dumps, dump), cpuNow, sessionsNow
		// One that is runnable waits for the machine, not for the service.
		if waiter := w.busy(dump).Without(w.load); len(waiter) > 0 && len(waiter.Doing(stacks.Computing)) == 0 {
			c.waiting++
		}
		if len(dumps) == 3 {
			c.seen = append(c.seen, w.in.Sockets())
		}
	}
	c.health = pending.Await(0)
	c.seen = slices.Concat(c.seen, evidence.Observations{cpu, sessions, w.stall}, dumps[max(0, len(dumps)-2):])
	if failed := !c.health.Succeeded(); len(dumps) == 0 && !request.FollowUp || len(dumps) < 2 && failed {
		if w.sample(c); failed {
			// Health was turned away at once, and CPU time needs longer to show.
			w.Until(3*watchEvery, w.closed)
			w.sample(c)
		}
	}
	return c
}

// sample adds a sample of everything, if the window is still open.
func (w *window) sample(c *check) {
	if !w.closed() {
		c.seen = append(c.seen, w.in.Stacks(), w.DB.Sessions(), w.in.CPU(), w.in.Sockets())
	}
}

// collect waits for the slow replies, unless the stacks show that none will come.
func (w *window) collect() {
	var last *evidence.Observation
	for _, p := range w.slow {
		for !p.Ended() && !w.givenUp() {
			if w.Pause(2*watchEvery, p.Done()); !p.Ended() {
				last = w.in.Stacks()
				w.noteStall(last)
			}
		}
	}
	if w.stuck = !allEnded(w.slow); w.stuck {
		w.Keep(w.stall, last, w.DB.Sessions())
	}
	for _, p := range w.slow {
		p.Await(0)
	}
}

func (w *window) busy(dump *evidence.Observation) stacks.Tasks {
	if w.rest == nil || w.rest.Stacks == nil || dump == nil || dump.Stacks == nil {
		return nil
	}
	return stacks.Busy(w.rest.Stacks.Dump, dump.Stacks.Dump)
}

func (w *window) noteStall(dump *evidence.Observation) {
	busy := w.busy(dump)
	if busy.Stalled(w.load, w.history) {
		w.stall = cmp.Or(w.stall, dump)
		w.stalledFor = dump.At - w.stall.End
	} else {
		w.stall, w.stalledFor = nil, 0
	}
	w.history = append(w.history, busy)
}

// closed reports whether a slow request has finished. One that was turned away does not count.
func (w *window) closed() bool {
	return allEnded(w.slow) || countEnded(w.slow, func(p *harness.Pending) bool {
		return p.Status() != http.StatusServiceUnavailable && p.Status() != http.StatusTooManyRequests
	}) > 0
}

func (w *window) givenUp() bool {
	return w.Err() != nil || time.Now().After(w.deadline) || harness.Duration(w.stalledFor) > w.Target.Slow.Timeout/stallShare
}

func (w *window) over() bool { return w.closed() || w.givenUp() }

// pastTimeout reports a check so bad that no other need follow.
func (w *window) pastTimeout() bool {
	timeout := w.Target.HealthTimeout
	return !w.worst.health.Succeeded() || timeout > 0 && harness.Duration(w.worst.health.Took()) > timeout
}

// The methods below are for a window that has ended.

func (w *window) length() evidence.Millis {
	var slow evidence.Observations
	for _, p := range w.slow {
		slow = append(slow, p.Await(0))
	}
	_, length := evidence.Window(w.first.health, slow)
	return length
}

func (w *window) short() bool { return w.length() < evidence.MinWindow }

func (w *window) late() bool {
	return !w.short() && (w.pastTimeout() || w.worst.health.Took() > w.length()/2)
}

// seenWaiting reports whether two dumps show health held up by the service, and so not by the machine.
func (w *window) seenWaiting() bool { return w.worst.waiting >= 2 }

// usedUp reports whether the wait for a dump left too little of the window.
func (w *window) usedUp() bool {
	finished := func(p *harness.Pending) bool { o := p.Await(0); return o.Succeeded() && o.End < w.first.health.At }
	return w.unseen && !w.stuck && (w.length() < shortWindow || slices.ContainsFunc(w.slow, finished))
}
