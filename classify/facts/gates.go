package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Gate is tasks that wait for one of a limited number of slots, and those that have the slots.
type Gate struct {
	Waiters, Holders stacks.Tasks
}

// passing is a group that has got as far as a line of some function.
type passing struct {
	*stacks.Group
	line int
}

// passings lists, for each function, the groups that are in it or were started by it.
type passings map[string][]passing

func passingsOf(tasks stacks.Tasks) passings {
	all := passings{}
	enter := func(g *stacks.Group, f *stacks.Frame) {
		if source := f.Source(); f.Origin != stacks.Internal && len(all[source]) < maxNeighbours {
			all[source] = append(all[source], passing{g, f.Line})
		}
	}
	for _, g := range tasks {
		enter(g, &g.CreatedBy)
		for _, f := range g.Frames {
			enter(g, f)
		}
	}
	return all
}

// past finds the groups that are further on in the first of the frames that has any.
func (all passings) past(frames []*stacks.Frame) (further stacks.Tasks) {
	for _, f := range frames {
		for _, p := range all[f.Source()] {
			if p.line > f.Line {
				further = append(further, p.Group)
			}
		}
		if len(further) > 0 {
			break
		}
	}
	return further.Distinct().LargestFirst()
}

// leaders finds, for a goroutine that waits inside a library, those that are making the call whose result it will share.
func (all passings) leaders(g *stacks.Group) stacks.Tasks {
	if g.Runtime != stacks.Go || g.Is(stacks.WantsSlot) {
		return nil
	}
	waiting := innermost(g, func(f *stacks.Frame) bool { return f.Origin != stacks.Internal })
	return all.past(slices.DeleteFunc(waiting, func(f *stacks.Frame) bool { return f.Own() || g.Call() == nil }))
}

// innermost returns the first two frames that fit: the function that waits, and its caller.
func innermost(g *stacks.Group, fits func(*stacks.Frame) bool) (frames []*stacks.Frame) {
	for _, f := range g.Frames {
		if fits(f) && len(frames) < 2 {
			frames = append(frames, f)
		}
	}
	return frames
}

// waitingCalls are the calls of the code that the task's site belongs to, which is the program's if it has any.
func waitingCalls(g *stacks.Group) []*stacks.Frame {
	site := g.Site()
	return innermost(g, func(f *stacks.Frame) bool { return f.Origin == site.Origin })
}

// findGates links parked tasks to those that are past the very call in which they wait.
func (s *Stacks) findGates() {
	parked := s.Unexplained.Parked().Where(Busy)
	if len(parked) == 0 {
		return
	}
	index := passingsOf(s.Tasks.Where(func(g *stacks.Group) bool { return Busy(g) || g.Is(stacks.HoldsSlot) }))
	inSlots := s.Tasks.With(stacks.HoldsSlot).LargestFirst()
	var explained stacks.Tasks
	type call struct {
		site   stacks.Frame
		caller *stacks.Frame
	}
	for _, same := range stacks.Partition(parked.LargestFirst(), func(g *stacks.Group) call { return call{g.Site(), g.Caller()} }) {
		g := same[0]
		if leaders := index.leaders(g); len(leaders) > 0 {
			s.link(same, Result, leaders[0])
			continue
		}
		gate := Gate{same, index.past(waitingCalls(g))}
		if g.Is(stacks.WantsSlot) && (len(gate.Holders) == 0 || g.Is(stacks.HoldsSlot)) {
			gate.Holders = slices.Concat(same.With(stacks.HoldsSlot), s.slotHolders(g, inSlots)).Distinct()
		}
		if !gate.isGate() {
			continue
		}
		if len(gate.Holders) > 0 {
			s.link(same, Slot, gate.Holders[0])
		}
		if s.isExhausted(gate) {
			s.Gates, explained = append(s.Gates, gate), append(append(explained, same...), gate.Holders...)
		} else if len(gate.Holders) > 0 && !g.Is(stacks.Handler) {
			s.InTurn = append(s.InTurn, same...)
		}
	}
	s.explain(explained)
	// Those that wait for a second slot are the holders at another gate, which tells the story.
	holding := map[*stacks.Group]bool{}
	for _, gate := range s.Gates {
		for _, h := range gate.Holders {
			holding[h] = holding[h] || h != gate.Waiters[0] && gate.Nested()
		}
	}
	s.Gates = slices.DeleteFunc(s.Gates, func(g Gate) bool { return len(g.Holders) == 0 && holding[g.Waiters[0]] })
}

// slotHolders picks, of the tasks that run in some limited group's slots, those of the waiter's group.
func (s *Stacks) slotHolders(waiter *stacks.Group, inSlots stacks.Tasks) stacks.Tasks {
	site := waiter.Site()
	return inSlots[:min(len(inSlots), maxNeighbours)].Where(func(g *stacks.Group) bool {
		return starter(g) == site.Func || slices.ContainsFunc(g.Parents, func(id int64) bool { return s.parent(id) == waiter })
	})
}

// isGate tells a gate from a loop in which some wait for the next event while others deal with the last.
func (g Gate) isGate() bool {
	switch w := g.Waiters[0]; {
	case w.Is(stacks.WantsSlot):
		return true
	case len(g.Holders) == 0, w.Activity == stacks.Joining && !w.Is(stacks.OnCondition):
		return false
	case IsStream(w):
		slow := g.Holders.Doing(stacks.Sleeping, stacks.RoundTrip, stacks.Querying, stacks.Locking, stacks.Acquiring)
		return slow.Count() > 1 && len(slow) == len(g.Holders)
	case w.Activity == stacks.Sending:
		return true
	default:
		// One that runs may only be at its request's next step, and one that is parked in the same function at its loop's.
		held := g.Holders.Where(func(h *stacks.Group) bool {
			return h.Activity != stacks.Computing && (h.AtWork() || h.Site().Func != w.Site().Func)
		})
		return w.Is(stacks.Handler) && held.Count() > 1
	}
}

// isExhausted tells trouble from a batch of work that keeps a gate full by design.
func (s *Stacks) isExhausted(g Gate) bool {
	const few = 2
	_, gain := s.Growth(g.Waiters...)
	if len(g.Holders) == 0 && (g.Waiters.Count() > few || s.Stuck(g.Waiters...)) {
		return true
	}
	return g.Waiters.Minutes() > 0 && s.Stuck(g.Holders...) || g.Waiters.With(stacks.Handler).Count() > few || gain > few || g.Nested()
}

// Nested reports whether all that have a slot are waiting for another.
func (g Gate) Nested() bool {
	return len(g.Holders) > 0 && !slices.ContainsFunc(g.Holders, func(h *stacks.Group) bool { return !h.Is(stacks.WantsSlot) && h.Site() != g.Waiters[0].Site() })
}

// findChildren links the tasks that wait for others to end to those that they started.
func (s *Stacks) findChildren() {
	waiters := s.Unexplained.Doing(stacks.Joining, stacks.Receiving, stacks.Unknown).Where(func(g *stacks.Group) bool {
		return g.Activity == stacks.Joining && !g.Is(stacks.OnCondition) || Busy(g) && !g.Is(stacks.Selects) || g.Is(stacks.Handler) && !IsStream(g)
	}).Set()
	if len(waiters) == 0 {
		return
	}
	// A child that is at work, or is one of many, explains more than a lone idle one.
	children := s.Tasks.Active().LargestFirst()
	byStarter, byParent := map[string]*stacks.Group{}, map[*stacks.Group]*stacks.Group{}
	for _, g := range slices.Backward(slices.Concat(children.Where(Busy), children.Where(Idle))) {
		byStarter[starter(g)] = g
		// A library such as errgroup starts a task for its caller, and so hides which call asked for it.
		if g.CreatedBy.Library() && len(g.Parents) > 0 {
			byParent[s.parent(g.Parents[0])] = g
		}
	}
	for _, g := range s.Unexplained.Where(func(g *stacks.Group) bool { return waiters[g] }) {
		child := byParent[g]
		for _, f := range waitingCalls(g) {
			child = cmp.Or(child, byStarter[f.Func])
		}
		if child != nil && child != g && (g.Activity == stacks.Joining || Busy(child)) {
			s.link(stacks.Tasks{g}, Child, child)
		}
	}
}

// starter names the function that started a task. A form with no creators shows it if the task runs that function's closure.
func starter(g *stacks.Group) string {
	if g.CreatedBy.Func != "" && !g.CreatedBy.Library() {
		return g.CreatedBy.Func
	}
	for _, f := range slices.Backward(g.Frames) {
		if f.Library() {
			continue
		} else if strings.Contains(f.Func, ".func") {
			return f.Func[:strings.LastIndexByte(f.Func, '.')]
		}
		break
	}
	return ""
}
