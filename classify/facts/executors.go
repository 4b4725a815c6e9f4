package facts

import (
	"cmp"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Executor is the threads of one named pool, of which none is idle.
type Executor struct {
	Name    string
	Workers stacks.Tasks
}

// fewestWorkers is the size below which a server's pool is all busy by chance. Servers keep some threads spare while they can.
const fewestWorkers = 4

// findExecutors is for runtimes in which waiting work has no task, so that a queue cannot be seen.
// What shows is a server or an event loop that has no thread left to take work.
func (s *Stacks) findExecutors() {
	unexplained := s.Unexplained.Set()
	named := s.Tasks.Where(func(g *stacks.Group) bool { return g.Pool != "" || g.Is(stacks.EventLoop) })
	var explained stacks.Tasks
	for _, pool := range stacks.Partition(named, func(g *stacks.Group) string { return g.Pool }) {
		full, open := len(pool.Active()) == len(pool), pool.Where(func(g *stacks.Group) bool { return unexplained[g] && Busy(g) })
		q := Queue{Workers: open, Odds: Convincing, Pool: cmp.Or(pool[0].Pool, "the event loop"), Size: pool.Count()}
		switch waiting := open.With(stacks.EventLoop).Where(func(g *stacks.Group) bool { return g.Activity != stacks.Computing && !g.Site().Library() }); {
		case 2*open.Count() < pool.Count() && len(waiting) == 0:
			continue
		case full && pool.Count() > 1 && len(pool.Doing(stacks.Joining)) == len(pool) && len(pool.With(stacks.Handler)) == 0:
			s.Starved, explained = append(s.Starved, Executor{q.Pool, pool}), append(explained, pool...)
			continue
		case len(waiting) > 0:
			if q.Workers = waiting; !full {
				q.Odds = Possible
			}
		case !full || open.With(stacks.Handler).AtWork().Count() < max(fewestWorkers, pool.Count()/2):
			continue
		}
		s.Queues, explained = append(s.Queues, q), append(explained, q.Workers...)
	}
	s.explain(explained)
}
