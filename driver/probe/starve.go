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
	// underWayBound ends the wait for a sign that the slow requests have begun,
	// for targets whose health is asked again later in the window.
	underWayBound = 50 * time.Millisecond
	// dumpBound replaces it where stacks can give that sign, since the rules need them from before health.
	dumpBound    = 400 * time.Millisecond
	firstRecheck = 25 * time.Millisecond
	watchEvery   = 50 * time.Millisecond
	// The driver stops waiting once the stacks have shown no way forward for this share of Slow.Timeout.
	stallShare = 20
	// stalledHealth is how long health gets once that has been shown.
	stalledHealth = 100 * time.Millisecond
	// A wait this long is not the machine's doing.
	beyondDoubt evidence.Millis = 500
	// A window this short may have been used up by the wait for a dump.
	shortWindow evidence.Millis = 100
)

// starve asks for health while slow requests are under way.
func starve(h *harness.Harness) {
	in := h.Start()
	h.Step(evidence.StepRest, 0)
	in.Ask(health(h.Target), patience)
	rest := in.Stacks()
	h.Keep(rest, h.DB.Sessions())

	bound := dumpBound
	if h.Target.FixedSequence {
		bound = h.Target.Slow.Timeout
	}
	w := replay(h, in, rest, 1, bound)
	switch {
	case w.doubtful() && h.Target.FixedSequence:
		h.Missed("health's wait", "no two dumps show it waiting, so the machine may have stalled")
	case w.usedUp() && !h.Target.FixedSequence:
		w = replay(h, in, rest, 2, underWayBound)
	case w.doubtful():
		w = replay(h, in, rest, 2, bound)
	}

	h.Step(evidence.StepAfter, 0)
	bound = patience
	if w.stuck {
		bound = stalledHealth
	}
	in.Ask(health(h.Target), bound)
	h.Keep(in.Stacks(), h.DB.Sessions(), in.Counters())
	if w.stuck && !h.Target.FixedSequence {
		// Its drain would wait for the stuck requests, and the stop is not this probe's to judge.
		h.Step(evidence.StepEnd, 0)
		in.Terminate(0)
		in.Finish()
	}
}

// window is one run of the slow requests.
type window struct {
	*harness.Harness
	in   *harness.Instance
	rest *evidence.Observation
	// bound limits the wait for a dump with the slow requests in it. They may hold up pprof too.
	bound time.Duration
	// unseen is set if no such dump came while all of them were still going.
	unseen bool

	slow     []*harness.Pending
	deadline time.Time
	// before is the last dump before the health request in hand.
	before              *evidence.Observation
	slowWork            stacks.Tasks
	firstHealth, health *evidence.Observation
	// waiting counts the dumps that show health parked or blocked.
	waiting int
	// seen is what was busy in each dump so far.
	seen []stacks.Tasks
	// stall is the dump since which none has shown a way forward.
	stall *evidence.Observation
	// stalledFor is the time from that dump to the latest.
	stalledFor evidence.Millis
	stuck      bool
}

func replay(h *harness.Harness, in *harness.Instance, rest *evidence.Observation, round int, bound time.Duration) *window {
	t, w := h.Target, &window{Harness: h, in: in, rest: rest, bound: bound}
	w.Step(evidence.StepSlow, round)
	if t.Upstream != nil {
		delay := t.Upstream.Delay * time.Duration(round)
		w.Stub.SetDelay(delay, nil)
		w.Note(0, evidence.UpstreamSlow, delay)
	}
	idle := sockets(w.in.Descriptors())
	w.deadline = time.Now().Add(t.Slow.Timeout)
	for range cmp.Or(t.Slow.Concurrency, 2) {
		w.slow = append(w.slow, w.in.Send(slow(t)))
	}
	w.awaitUnderWay(idle)

	w.Keep(w.in.CPU())
	for pause := firstRecheck; ; pause *= 2 {
		// Only the slow requests' calls are slow: one that health makes itself is not.
		if w.Stub.Delayed() >= cmp.Or(t.Slow.Concurrency, 2) {
			w.Stub.SetDelay(0, nil)
		}
		w.askHealth()
		if t.FixedSequence || !w.health.HTTP.OK() || w.Until(pause, w.over) || w.Err() != nil {
			break
		}
		w.before = w.in.StacksWithin(bound)
	}
	w.collect()
	w.Stub.SetDelay(0, nil)
	return w
}

// awaitUnderWay waits until two dumps in a row show the slow requests in their
// handlers or, with no stacks, until their connections have been accepted.
func (w *window) awaitUnderWay(idleSockets int) {
	t := w.Target
	if w.rest == nil || w.rest.Stacks == nil {
		w.Until(underWayBound, func() bool {
			return sockets(w.in.Descriptors()) >= idleSockets+cmp.Or(t.Slow.Concurrency, 2) || w.closed()
		})
		return
	}
	previous, began, steady := -1, time.Now(), false
	w.Until(w.bound, func() bool {
		w.before = w.in.StacksWithin(w.bound)
		busy := w.busy(w.before)
		arrived := busy.With(stacks.Handler)
		if len(arrived) == 0 && !t.FixedSequence && time.Since(began) > underWayBound {
			arrived = busy // its server may not be net/http
		}
		turnedAway := countEnded(w.slow, func(*harness.Pending) bool { return !t.FixedSequence })
		// Beside computing workers a dump is slow, so one is enough if it shows the work handed over.
		handedOver := min(busy.With(stacks.Handler).Parked().Count(), busy.Lacking(stacks.Handler).Doing(stacks.Computing).Count()) >= cmp.Or(t.Slow.Concurrency, 2)
		steady, previous = handedOver || busy.Count() == previous && arrived.Count()+turnedAway >= cmp.Or(t.Slow.Concurrency, 2), busy.Count()
		return steady || w.closed()
	})
	w.unseen = time.Since(began) > underWayBound && (!steady || w.closed())
}

// askHealth sends health and watches the service for as long as it waits.
func (w *window) askHealth() {
	w.Keep(w.before)
	request := w.in.Send(health(w.Target))
	w.slowWork = w.busy(w.before)
	var inside []*evidence.Observation
	var cpu, sessions *evidence.Observation
	w.waiting = 0
	for pause := 2 * time.Millisecond; !request.Ended() && !w.givenUp(); pause = min(2*pause, watchEvery) {
		w.Pause(pause, request.Done())
		dump, cpuNow, sessionsNow := w.in.Stacks(), w.in.CPU(), w.DB.Sessions()
		w.noteStall(dump)
		if request.Ended() || w.closed() {
			continue
		}
		inside, cpu, sessions = append(inside, dump), cpuNow, sessionsNow
		// One that is runnable waits for the machine, not for the service.
		if waiter := w.busy(dump).Without(w.slowWork); len(waiter) > 0 && len(waiter.Doing(stacks.Computing)) == 0 {
			w.waiting++
		}
		if len(inside) == 3 {
			w.Keep(w.in.Sockets())
		}
	}
	w.health = request.Await(0)
	w.firstHealth = cmp.Or(w.firstHealth, w.health)
	w.Keep(cpu, sessions, w.stall)
	w.Keep(inside[max(0, len(inside)-2):]...)
	if len(inside) == 0 && w.Target.FixedSequence {
		w.lookAround()
	} else if len(inside) < 2 && !w.health.HTTP.OK() {
		// Health was turned away at once, and CPU time needs longer to show.
		w.lookAround()
		w.Until(3*watchEvery, w.closed)
		w.lookAround()
	}
}

// lookAround keeps a look at everything, if the window is still open.
func (w *window) lookAround() {
	if !w.closed() {
		w.Keep(w.in.Stacks(), w.DB.Sessions(), w.in.CPU(), w.in.Sockets())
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
	if busy.Stalled(w.slowWork, w.seen) {
		w.stall = cmp.Or(w.stall, dump)
		w.stalledFor = dump.At - w.stall.End
	} else {
		w.stall, w.stalledFor = nil, 0
	}
	w.seen = append(w.seen, busy)
}

// closed reports whether a slow request has finished. One that was turned away does not count.
func (w *window) closed() bool {
	return allEnded(w.slow) || countEnded(w.slow, func(p *harness.Pending) bool {
		return p.Status() != http.StatusServiceUnavailable && p.Status() != http.StatusTooManyRequests
	}) > 0
}

func (w *window) givenUp() bool {
	return w.Err() != nil || time.Now().After(w.deadline) || duration(w.stalledFor) > w.Target.Slow.Timeout/stallShare
}

func (w *window) over() bool { return w.closed() || w.givenUp() }

// doubtful reports whether health was late in a way that a stalled machine could explain.
func (w *window) doubtful() bool {
	if w.health == nil || w.waiting >= 2 || w.health.Took() >= beyondDoubt {
		return false
	}
	return w.health.Took() > w.length()/2
}

// usedUp reports whether the wait for a dump left too little of the window.
func (w *window) usedUp() bool {
	finished := func(p *harness.Pending) bool { o := p.Await(0); return o.HTTP.OK() && o.End < w.firstHealth.At }
	return w.unseen && !w.stuck && (w.length() < shortWindow || slices.ContainsFunc(w.slow, finished))
}

func (w *window) length() evidence.Millis {
	var slow evidence.Observations
	for _, p := range w.slow {
		slow = append(slow, p.Await(0))
	}
	_, length := evidence.Window(w.firstHealth, slow)
	return length
}
