package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// View is a dump taken under the slow requests. A dump at rest has shown who is
// idle, so its locks, pool and queues need no guess at who could be a holder.
type View struct {
	*Stacks
	Observation *evidence.Observation
	// Load has been busy since before health was sent, and Latecomers have become so since.
	Load, Latecomers stacks.Tasks
	// Busy is all that differs from rest, and BusyBefore is the same for the dump before.
	Busy, BusyBefore stacks.Tasks
	// Stalled is set if the load has no way forward.
	Stalled           bool
	WhileHealthWaited bool
	// saturated is the part of the load that leaves health no thread, if health is on no stack.
	saturated stacks.Tasks
}

func (s *Starve) readViews(all evidence.Observations) {
	rest, dumps := all.In(evidence.StepRest).Of(evidence.KindStacks).Last(), s.All.Of(evidence.KindStacks)
	before := dumps.Between(0, s.Health.At).Last()
	if s.hasStacks = rest != nil; rest == nil || before == nil {
		return
	}
	history := []stacks.Tasks{stacks.Busy(rest.Stacks.Dump, before.Stacks.Dump)}
	load := history[0]
	s.Underway = load
	view := func(o *evidence.Observation) *View {
		busy := stacks.Busy(rest.Stacks.Dump, o.Stacks.Dump)
		v := &View{
			Stacks: &Stacks{Source: SourceOf(o)}, Observation: o,
			Load: busy.AlsoIn(load), Latecomers: busy.Without(history[0]), Busy: busy, BusyBefore: history[len(history)-1],
			// A health request that is turned away at once leaves no time for a dump.
			WhileHealthWaited: o.End <= s.Health.End || !s.Health.Succeeded() && o.End <= s.Closer.End,
		}
		v.Stalled = !o.Stacks.Dump.Truncated && busy.Stalled(v.Load, history)
		if len(v.Latecomers.With(stacks.Handler)) == 0 {
			v.saturated = v.Load.Saturated(o.Stacks.Dump)
		}
		v.findWaits()
		history, load = append(history, busy), v.Load
		return v
	}
	if len(load) == 0 {
		return
	}
	for _, o := range dumps.Between(s.Health.At, s.After.At) {
		// A dump from before health had arrived cannot say what it waited for.
		v := view(o)
		if len(v.Latecomers.With(stacks.Handler)) > 0 {
			s.Views = slices.DeleteFunc(s.Views, func(v *View) bool { return len(v.Latecomers) == 0 })
		}
		s.Views = slices.Insert(s.Views, 0, v)
	}
	if later := all.In(evidence.StepAfter).Of(evidence.KindStacks).Last(); later != nil {
		s.Later = view(later)
	}
}

func (v *View) findWaits() {
	workers := v.Load.AtWork()
	if len(workers) == 0 {
		workers = v.Load.Parked()
	}
	switch locking := v.Latecomers.Doing(stacks.Locking); {
	case v.Stalled && len(v.Load.Doing(stacks.Locking)) > 0:
		v.Locks = []Lock{{Waiters: v.Load.Doing(stacks.Locking)}}
	case len(locking) > 0 && len(workers) > 0:
		v.Locks = []Lock{{Waiters: locking, Holder: Holder{Group: workers.Largest()}, Odds: Convincing}}
	}
	if acquiring := v.Load.Doing(stacks.Acquiring).AlsoIn(v.BusyBefore.Doing(stacks.Acquiring)); v.Stalled && len(acquiring) > 0 {
		v.Pool = &Pool{Waiters: acquiring, Holders: acquiring, Odds: Convincing}
	}

	if len(v.Load.AtWork()) == 0 {
		// A timer in a select looks like any other channel. Handlers may only be waiting for the others.
		if workers = v.Load.Doing(stacks.Receiving); len(workers.Lacking(stacks.Handler)) > 0 {
			workers = workers.Lacking(stacks.Handler)
		}
	}
	if loops := v.saturated.With(stacks.EventLoop).AtWork(); len(loops) > 0 {
		workers = loops // The tasks that wait on a loop take no worker.
	}
	health := v.Latecomers.With(stacks.Handler)
	switch {
	case len(workers) == 0, len(v.Latecomers.Blocked()) > 0, len(health.AtWork()) > len(health.Doing(stacks.Computing)):
	case len(v.Load.Blocked()) > 0 && (len(health)+len(v.saturated) == 0 || len(v.Load.AtWork()) == 0):
		// Health may not have arrived yet, and be about to join those that are blocked.
	default:
		v.Queues = []Queue{{Workers: workers, Queued: v.Latecomers.Parked(), Odds: Convincing}}
	}
}

// StillComputing keeps the workers that are runnable in this dump and the one before. Once proves nothing.
func (v *View) StillComputing(workers stacks.Tasks) stacks.Tasks {
	return workers.Doing(stacks.Computing).AlsoIn(v.BusyBefore.Doing(stacks.Computing))
}
