package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Pool is the tasks that wait for a database connection, and who has the connections.
type Pool struct {
	Waiters stacks.Tasks
	// Users are at work with a connection.
	Users stacks.Tasks
	// Watchers stand for the open transactions and result sets, where the driver shows those.
	Watchers stacks.Tasks
	// Holders are waiters that may have a connection already. Sign says why, and Odds how likely that is.
	Holders stacks.Tasks
	Sign    string
	Odds    Odds
	// Through is set if the holders do not wait for the pool themselves, but for this waiter.
	Through *stacks.Group
	// Owned counts the open transactions and result sets that are known to be the holders'.
	Owned int
}

// backlog is the number of waiters for each user that is more than a moment's wait.
const backlog = 10

func (s *Stacks) findPool() {
	p := &Pool{Waiters: s.Tasks.Doing(stacks.Acquiring).LargestFirst(), Watchers: s.Tasks.With(stacks.WatchesTransaction)}
	if len(p.Waiters) == 0 {
		return
	}
	var owners stacks.Tasks
	for _, watcher := range p.Watchers {
		for _, id := range watcher.Parents {
			// One that waits to begin a transaction is most likely after its first connection.
			if owner := s.parent(id); owner != nil && Busy(owner) && (owner.Activity != stacks.Acquiring || !owner.Is(stacks.BeginsTransaction)) {
				owners = append(owners, owner)
			}
		}
	}
	users := slices.Concat(s.Tasks.With(stacks.UsesConnection), s.Tasks.With(stacks.InTransaction).Where(func(g *stacks.Group) bool { return Busy(g) && g.Activity != stacks.Acquiring }))
	// These have a connection, and wait for a task that has none.
	behindWaiter := func(g *stacks.Group) bool {
		return g.Activity != stacks.Acquiring && s.Root(g).Activity == stacks.Acquiring
	}
	switch nested, all := owners.Doing(stacks.Acquiring), slices.Concat(owners, users).Distinct().LargestFirst(); {
	case len(nested) > 0:
		p.Holders, p.Odds, p.Sign = nested.Distinct(), Convincing, "database/sql shows that it has a transaction or rows open"
		p.Owned = len(nested)
	case len(all) > 0 && len(all.Where(behindWaiter)) == len(all):
		p.Holders, p.Odds, p.Through = all, Convincing, s.Root(all[0])
		s.explain(all)
	case len(all) > 0:
		p.Users = all
		s.link(p.Waiters, Connection, all[0])
		// Requests that wait behind a transaction which is not even querying are more than a moment's wait.
		idling := len(all.With(stacks.UsesConnection)) == 0 && p.Waiters.Count() > all.Count()
		if !idling && p.Waiters.Minutes() == 0 && p.Waiters.Count() < backlog*all.Count() && s.Unmoved(all...) == 0 {
			s.InTurn = append(s.InTurn, p.Waiters...)
			return
		}
	default:
		s.guessHolders(p)
	}
	s.Pool = p
	if s.explain(p.Waiters, p.Users); len(p.Holders)+len(p.Users) == 0 {
		s.explain(p.Watchers)
	}
}

// guessHolders is for a pool whose connections nobody is using: either the waiters hold them, or they were never given back.
func (s *Stacks) guessHolders(p *Pool) {
	second := p.Waiters.Lacking(stacks.BeginsTransaction)
	if len(second) == 0 || s.Orphans(p.Watchers) > 0 || p.Watchers.Count() > second.Count() {
		return
	}
	// Holders are as many as the pool has connections; their victims pile up.
	slices.Reverse(second)
	index := passingsOf(second)
	for _, same := range p.Waiters.BySite() {
		// The caller of a function that begins a transaction goes on inside it.
		calls := waitingCalls(same[0])
		if !same[0].Is(stacks.BeginsTransaction) {
			calls = calls[:min(1, len(calls))]
		}
		if further := index.past(calls); len(further) > 0 {
			p.Holders, p.Odds, p.Sign = further[len(further)-1:], Convincing, "is past a line at which others wait for their first"
			return
		}
	}
	if inside := second.With(stacks.InTransaction); len(inside) > 0 {
		p.Holders, p.Odds, p.Sign = inside, Convincing, "runs inside a transaction's callback"
		return
	}
	if _, gain := s.Growth(second...); second.Count() == 1 || gain > 0 && len(second.BySite()) == 1 {
		return // One could hold the whole pool only if that had one connection, and newcomers cannot have got any.
	}
	// With nothing else to go by, the deepest call is the likeliest second one.
	deepest := slices.MaxFunc(second, func(a, b *stacks.Group) int { return a.Depth() - b.Depth() })
	p.Holders, p.Odds, p.Sign = stacks.Tasks{deepest}, Possible, "may hold one already, since nobody is using any"
}
