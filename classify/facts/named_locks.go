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
	for _, behind := range stacks.Partition(waiters, func(g *stacks.Group) *stacks.Group { return s.end(g)[0] }) {
		end := s.end(behind[0])
		lock := Lock{Waiters: behind, Cycle: namedCycle(end)}
		if _, waits := s.edges[end[0]]; !waits {
			last := behind.Where(func(g *stacks.Group) bool { return s.edges[g].holder == end[0] })[0]
			lock = Lock{Waiters: behind.Active(), Holder: holders[last.Wants[0]], Odds: Convincing}
		} else if s.edges[end[len(end)-1]].holder != end[0] {
			continue // The chain is too long to follow.
		}
		if s.explain(behind); len(lock.Waiters) > 0 && (lock.Cycle.Found() || !s.isContention(lock)) {
			s.Locks = append(s.Locks, lock)
		}
	}
}

// end is where a group's waits lead: to one group that waits for none, or to a cycle, which begins with its first in the dump.
func (s *Stacks) end(g *stacks.Group) stacks.Tasks {
	path := append(stacks.Tasks{g}, s.Path(g)...)
	start := slices.Index(path, s.edges[path[len(path)-1]].holder)
	if start < 0 {
		return path[len(path)-1:]
	}
	cycle := path[start:]
	first := slices.Index(cycle, slices.MinFunc(cycle, func(a, b *stacks.Group) int { return a.Line - b.Line }))
	return slices.Concat(cycle[first:], cycle[:first])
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
