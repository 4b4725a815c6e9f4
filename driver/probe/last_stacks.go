package probe

import (
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// The steps for a service that gives stacks only as its last act.
var (
	compareStacks = Step{Name: evidence.StepCompare, Caption: "Take the last stacks, and compare them with fresh processes'", FollowUp: true}
	locateWork    = Step{Name: evidence.StepLocate, Caption: "Take the last stacks while a request is under way", FollowUp: true}
)

// A comparison finds leaked tasks where each process gives one dump, so that each load needs a process of its own.
type comparison struct {
	*meter
	// served is the load on the meter's instance, and refused is set if it then refused more.
	served  int
	refused bool
	// fillsPools is a load that fills any pool, and settle the longest that the service may take to clean up.
	fillsPools int
	settle     time.Duration
	// send has the meter's instance serve up to that many requests within the bound, and records and returns how many it did.
	send func(count int, bound time.Duration) int
	// rounds counts the fresh processes.
	rounds int
}

// run ends the meter's instance, and reports whether that gave a dump.
func (c *comparison) run() bool {
	c.Step(evidence.StepCompare, 0)
	c.Pause(c.moment(), nil)
	last := c.in.LastStacks()
	if c.Keep(last); last != nil && len(last.Stacks.Dump.MayBeLeft()) > 0 {
		c.followUp(last.Stacks.Dump)
	}
	return last != nil
}

// moment lets the last request's tasks end, which nothing shows. That is cheaper than the processes which they would call for.
func (c *comparison) moment() time.Duration {
	return min(time.Duration(lateShare*float64(c.settle)), 2*reachHandler)
}

// followUp starts fresh processes for as long as their dumps leave a doubt.
func (c *comparison) followUp(last *stacks.Dump) {
	bound := batchSettles * c.settle
	if c.refused {
		// The last dump has the refused requests too, which are victims.
		c.after(0, 0, 0)
		c.after(c.served, bound, c.settle)
		return
	}
	// What only the first request starts is no leak.
	warm, served := c.after(1, bound, c.moment())
	left := last.Tasks.Active().Beyond(warm)
	if served == 0 || len(left) == 0 {
		return
	}
	load := c.fillsPools
	if 2*left.With(stacks.Handler).Count() > c.served {
		load = min(c.served, 12) // No pool holds handlers.
	}
	later, served := c.after(load, bound, c.settle)
	if more := later.Beyond(warm); more.Count() > 1 && (served < 2*c.served || len(more.Beyond(left)) > 0 || len(left.Beyond(more)) > 0) {
		// Nothing shows whether tasks are still ending, so the dump that would prove a leak gets the longest wait.
		c.after(2*served, 3*bound, c.bound)
	}
}

// after keeps the last stacks of a fresh process, some time after a load. It returns the active tasks, and the load that was served.
func (c *comparison) after(load int, bound, wait time.Duration) (active stacks.Tasks, served int) {
	c.Step(evidence.StepStart, 0)
	c.in = c.Start()
	c.rounds++
	if c.Step(evidence.StepCompare, c.rounds); load > 0 {
		served = c.send(load, bound)
	}
	c.Pause(wait, nil)
	dump := c.in.LastStacks()
	if c.Keep(dump); dump == nil {
		c.in.Kill()
		return nil, 0
	}
	return dump.Stacks.Dump.Tasks.Active(), served
}

// locateWrite ends an instance while a write of its is held at the lock.
func locateWrite(h *harness.Harness, in *harness.Instance) {
	const key = 7
	h.Step(evidence.StepLocate, 0)
	h.DB.Hold()
	request := in.Send(unkept(write(h.Target, key)))
	awaitWaiting(h, request)
	h.Pause(reachHandler/2, request.Done()) // What was seen waiting may be a poller.
	h.Keep(in.LastStacks())
	request.Await(0)
	h.DB.Release()
}

// locateLost shows where the work stood that a stop has cut short, if it has.
func (w *work) locateLost() {
	cutShort := func(p *harness.Pending) bool { return p != nil && !p.Await(0).Succeeded() }
	if cutShort(w.job) || w.job != nil && !stored(w.DB.Rows(w.key)) {
		locateWrite(w.Harness, startAlone(w.Harness))
	} else if cutShort(w.slow) {
		locateSlow(w.Harness, startAlone(w.Harness))
	}
}

// locateSlow ends an instance while it works on a slow request.
func locateSlow(h *harness.Harness, in *harness.Instance) {
	h.Step(evidence.StepLocate, 0)
	request := in.Send(unkept(slow(h.Target)))
	h.Pause(2*reachHandler, request.Done())
	h.Keep(in.LastStacks())
	request.Await(0)
}

// startAlone ends the instances that are still running, and starts another.
func startAlone(h *harness.Harness) *harness.Instance {
	h.End()
	h.Step(evidence.StepStart, 0)
	return h.Start()
}

// keepStacks takes a dump that only says where the work stands, and so is neither waited for long nor missed.
func keepStacks(h *harness.Harness, in *harness.Instance, bound time.Duration) *evidence.Observation {
	dump := in.StacksWithin(bound)
	dump = dump.If(dump != nil && dump.Stacks != nil)
	h.Keep(dump)
	return dump
}
