package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Want is something that one task waits for and another has.
type Want string

// What tasks want, in words that follow "waits for".
const (
	Mutex      Want = "a lock"
	LikelyLock Want = "what may be a lock"
	Connection Want = "a pooled connection"
	Slot       Want = "a free slot"
	Worker     Want = "a free worker"
	Result     Want = "a call that another is making"
	Child      Want = "work that it started"
	Request    Want = "the open requests"
)

// finders add the edges of the wait-for graph. Each sees what those before it have left unexplained.
var finders = []func(*Stacks){
	(*Stacks).findNamedLocks, (*Stacks).findLocks, (*Stacks).findDrain, (*Stacks).findGates,
	(*Stacks).findChildren, (*Stacks).findPool, (*Stacks).findExecutors, (*Stacks).findQueues, (*Stacks).findUnseenLocks,
}

// edge says what a group waits for, and who most likely has it.
type edge struct {
	Want
	holder *stacks.Group
}

// link adds an edge from each waiter that has none.
func (s *Stacks) link(waiters stacks.Tasks, want Want, holder *stacks.Group) {
	for _, g := range waiters {
		if _, linked := s.edges[g]; !linked {
			s.edges[g] = edge{want, holder}
		}
	}
}

// explain takes tasks out of Unexplained.
func (s *Stacks) explain(tasks ...stacks.Tasks) {
	explained := slices.Concat(tasks...).Set()
	if len(explained) > 0 {
		s.Unexplained = s.Unexplained.Where(func(g *stacks.Group) bool { return !explained[g] })
	}
}

// longestPath keeps the walks linear in a dump with very many stacks.
const longestPath = 32

// Path lists the groups that g waits for, each behind the next. It ends at the root, or before it would go round a cycle.
func (s *Stacks) Path(g *stacks.Group) (path stacks.Tasks) {
	for next := s.edges[g].holder; next != nil && next != g && !slices.Contains(path, next) && len(path) < longestPath; next = s.edges[next].holder {
		path = append(path, next)
	}
	return path
}

// Root is the group that g waits for in the end, which is g itself if nothing shows another.
func (s *Stacks) Root(g *stacks.Group) *stacks.Group {
	if path := s.Path(g); len(path) > 0 {
		return path[len(path)-1]
	}
	return g
}

// Awaited is what a group waits for, or "".
func (s *Stacks) Awaited(g *stacks.Group) Want { return s.edges[g].Want }

func (s *Stacks) findDrain() {
	if draining := s.Tasks.Doing(stacks.Draining); len(draining) > 0 {
		s.Draining, s.Open = draining, s.Tasks.With(stacks.Handler).Where(func(g *stacks.Group) bool { return g.Activity != stacks.Draining })
		if s.explain(s.Open); len(s.Open) > 0 {
			s.link(draining, Request, s.Open.Oldest())
		}
	}
}
