package probe

import (
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// starve asks for health while slow requests are under way.
var starve = Probe{
	Name: evidence.Starve, Needs: "slow", Applies: func(t *target.Target) bool { return t.Slow != nil },
	Steps: []Step{
		atRest,
		{Name: evidence.StepSlow, Caption: "Send the slow requests, then health"},
		{Name: evidence.StepSlowAgain, Caption: "Send the same load again", FollowUp: true},
		{Name: evidence.StepAfter, Caption: "Ask for health again"},
		{Name: evidence.StepUnloaded, Caption: "Ask for health as often, with no load", FollowUp: true},
		locateWork,
	},
	Replay: replayStarve,
}

// risingLoads are tried in turn, for a target that states none.
var risingLoads = []int{2, 4, 8, 16}

const (
	// stalledHealth is how long health gets once the stacks have shown no way forward.
	stalledHealth = 100 * time.Millisecond
	// recovery is how long health gets to come back once it has failed with no load.
	recovery       = 2 * time.Second
	longestControl = 500 * time.Millisecond
)

type starver struct {
	*harness.Harness
	in *harness.Instance
	// rest is the dump at rest, if the target has stacks.
	rest *evidence.Observation
	// healthRoutes are the stub's routes that health calls itself, and which must not be slowed for it.
	healthRoutes map[string]bool
	// repeats counts the windows of StepSlowAgain.
	repeats int
}

func replayStarve(h *harness.Harness) {
	s := &starver{Harness: h, in: h.Start()}
	h.Step(evidence.StepRest, 0)
	h.Stub.TakeRoutes()
	h.Keep(s.askAtRest())
	s.healthRoutes, s.rest = h.Stub.TakeRoutes(), s.in.Stacks()
	h.Keep(s.rest, h.DB.Sessions())

	loads := risingLoads
	if stated := h.Target.Slow.Concurrency; stated > 0 {
		loads = []int{stated}
	}
	var w *window
	for i, load := range loads {
		h.Step(evidence.StepSlow, i+1)
		// Twice the load may take twice as long, and must still end within the timeout.
		if w = s.settle(s.run(load, dumpBound)); w.late() || w.stuck || w.short() || w.took > h.Target.Slow.Timeout/3 {
			break
		}
	}
	if recovered := s.askAfter(w); recovered && w.late() && !w.seenWaiting() {
		s.control(w.length())
	}
	if (w.late() || w.stuck) && s.in.HasLastStacks() {
		s.locate(w)
	}
}

// locate ends the instance at the point of the window at which health was worst, and then a fresh one at rest.
func (s *starver) locate(w *window) {
	s.Step(evidence.StepLocate, 1)
	s.Stub.SetDelay(s.Target.Upstream.Delay, nil)
	for range w.slow {
		defer s.in.Send(unkept(slow(s.Target))).Await(0)
	}
	s.Pause(harness.Duration(w.worst.health.At-w.slow[0].Await(0).At)+reachHandler, nil)
	loaded := s.in.LastStacks()
	if s.Keep(loaded); loaded != nil {
		s.Stub.SetDelay(0, nil)
		fresh := startAlone(s.Harness)
		s.Step(evidence.StepLocate, 2)
		s.Keep(fresh.LastStacks())
	}
}

// askAtRest returns the quickest of up to three answers, since a slow one may be the machine's doing.
func (s *starver) askAtRest() *evidence.Observation {
	const prompt evidence.Millis = 20
	best := s.in.Ask(unkept(health(s.Target)), patience)
	for try := 1; try < 3 && best.Succeeded() && best.Took() > prompt; try++ {
		if again := s.in.Ask(unkept(health(s.Target)), patience); again.Succeeded() && again.Took() < best.Took() {
			best = again
		}
	}
	return best
}

// settle repeats a window that proves nothing alone, until two agree. One late
// answer may be the machine's doing, or that of code which was loaded on first use.
func (s *starver) settle(w *window) *window {
	again := func(bound time.Duration) *window {
		s.repeats++
		s.Step(evidence.StepSlowAgain, s.repeats)
		return s.run(len(w.slow), bound)
	}
	if w.usedUp() {
		w = again(reachHandler)
	}
	// Outside Go, a wait that the dumps show may still be for code that loads on first use.
	proven := w.seenWaiting() && s.rest.Stacks.Dump.Tasks.Runtime() == stacks.Go
	if !w.late() || !w.worst.health.Succeeded() || proven || w.stuck || s.Err() != nil {
		return w
	}
	second := again(w.bound)
	if second.usedUp() {
		second = again(reachHandler)
	}
	switch {
	case second.short():
		return w
	case second.late():
		return second
	}
	return again(w.bound)
}

// askAfter reports whether health came back.
func (s *starver) askAfter(w *window) bool {
	s.Step(evidence.StepAfter, 0)
	bound := patience
	if w.stuck {
		bound = stalledHealth
	}
	last := s.in.Ask(health(s.Target), bound)
	for pause := firstRecheck; !last.Succeeded() && !w.stuck && pause < recovery; pause *= 2 {
		s.Pause(pause, nil)
		last = s.in.Ask(unkept(followUp(health(s.Target))), recovery/4)
	}
	s.Keep(last, s.in.Stacks(), s.DB.Sessions(), s.in.Counters())
	return last.Succeeded()
}

// control keeps the worst of health's answers over a window's length with no slow request.
func (s *starver) control(length evidence.Millis) {
	worst := s.askUnloaded(length)
	if worst != nil && s.Target.Instances > 1 && (!worst.Succeeded() || worst.Took() > length/4) {
		// The process may still be at work that the slow requests left behind.
		s.Step(evidence.StepStart, 0)
		s.in = s.Start()
		worst = s.askUnloaded(length)
	}
	s.Keep(worst)
}

func (s *starver) askUnloaded(length evidence.Millis) *evidence.Observation {
	s.Step(evidence.StepUnloaded, 0)
	var checks evidence.Observations
	for began := time.Now(); time.Since(began) < min(harness.Duration(length), longestControl) && s.Err() == nil; s.Pause(firstRecheck, nil) {
		checks = append(checks, s.in.Ask(unkept(health(s.Target)), longestControl+harness.Duration(length)))
	}
	return checks.Worst()
}
