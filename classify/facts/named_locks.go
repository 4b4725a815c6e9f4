package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// findNamedLocks follows the locks whose holders the runtime prints, and makes one Lock of all the waiters behind each root.
func (s *Stacks) findNamedLocks() {
	holders := map[uint64]Holder{}
	for _, g := range s.Tasks {
		for _, hold := range g.Holds {
			h := Holder{Group: g, Frame: g.Site(), Nearness: Named}
			if hold.Frame != nil {
				h.Frame = *hold.Frame
			}
			holders[hold.Address] = h
		}
	}
	waiters := s.Tasks.Where(func(g *stacks.Group) bool { return len(g.Wants) > 0 && holders[g.Wants[0]].Group != nil }).LargestFirst()
	for _, g := range waiters {
		s.link(stacks.Tasks{g}, Mutex, holders[g.Wants[0]].Group)
	}
	// The members of a cycle are each other's root, so the first in the dump stands for them all.
	cycleAt := func(root *stacks.Group) stacks.Tasks {
		members := append(s.Path(root), root)
		if next := s.edges[root].holder; next == nil || !slices.Contains(members, next) || next != root && s.edges[s.Root(root)].holder != root {
			return nil
		}
		first := slices.Index(members, slices.MinFunc(members, func(a, b *stacks.Group) int { return a.Line - b.Line }))
		return slices.Concat(members[first:], members[:first])
	}
	end := func(g *stacks.Group) *stacks.Group { return append(cycleAt(s.Root(g)), s.Root(g))[0] }
	for _, behind := range stacks.Partition(waiters, end) {
		root := end(behind[0])
		lock := Lock{Waiters: behind.Active()}
		if members := cycleAt(root); members != nil {
			lock.Waiters, lock.Cycle = behind, namedCycle(members)
		} else {
			last := behind[slices.IndexFunc(behind, func(g *stacks.Group) bool { return s.edges[g].holder == root })%len(behind)]
			lock.Holder, lock.Odds = holders[last.Wants[0]], Convincing
		}
		if s.explain(behind); len(lock.Waiters) > 0 && (lock.Cycle.Found() || !s.isContention(lock)) {
			s.Locks = append(s.Locks, lock)
		}
	}
}

func namedCycle(members stacks.Tasks) Cycle {
	c := Cycle{Members: members, firm: true, Named: true, Why: "It waits for a lock that it holds itself."}
	if len(members) > 1 {
		c.Why = "It waits for a lock that " + members[1].Site().Name() + " holds, which in turn waits for one of its own."
	}
	if len(members) > 2 {
		c.Why = "It waits for a lock that " + members[1].Site().Name() + " holds, and the waits lead round to a lock of its own."
	}
	return c
}
