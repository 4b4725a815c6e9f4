package facts

import (
	"iter"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Queue is requests that wait for a set of workers, or for the places behind a gate, of which none is free.
type Queue struct {
	Workers, Queued stacks.Tasks
	Odds            Odds
}

func (s *Stacks) findQueues() {
	queued := s.Unexplained.With(stacks.Handler).Parked()
	if len(queued) == 0 {
		return
	}
	free := map[string]bool{}
	for _, g := range s.Tasks.Where(Idle) {
		free[g.Root()] = true
	}
	workers := s.Unexplained.AtWork().Lacking(stacks.Main).Where(func(g *stacks.Group) bool { return Busy(g) && (g.Is(stacks.Handler) || !free[g.Root()]) })
	crews := map[string]stacks.Tasks{}
	for _, g := range workers {
		crews[g.Root()] = append(crews[g.Root()], g)
	}
	index, nearest := indexNeighbours(workers), map[*stacks.Group]Holder{}
	var behindSome stacks.Tasks
	for _, same := range queued.BySite() {
		if worker := workerAmong(index.near(same[0].Site()), crews); worker.Group != nil {
			for _, g := range same {
				behindSome, nearest[g] = append(behindSome, g), worker
			}
		}
	}
	var explained stacks.Tasks
	for _, behind := range stacks.Partition(behindSome, func(g *stacks.Group) string { return nearest[g].Root() }) {
		worker := nearest[behind[0]]
		if q := (Queue{crews[worker.Root()], behind, Convincing}); s.isFull(q, worker) {
			if worker.Nearness == SamePackage {
				q.Odds = Likely
			}
			s.Queues, explained = append(s.Queues, q), append(append(explained, q.Workers...), q.Queued...)
		}
	}
	s.explain(explained)
}

// workerAmong picks a worker among the groups near a queued handler. Another
// handler counts only if it has passed the same gate, and a task that is
// merely in the same package only if it has fellows.
func workerAmong(near iter.Seq[Holder], crews map[string]stacks.Tasks) Holder {
	for h := range near {
		fellows := crews[h.Root()].Count() > 1
		if h.Nearness == PastTheLock || !h.Is(stacks.Handler) && (fellows || h.Nearness == SameType && h.Depth() > 1) {
			return h
		}
	}
	return Holder{}
}

// isFull tells a queue from handlers that wait for jobs under way, or for helpers of their own.
func (s *Stacks) isFull(q Queue, worker Holder) bool {
	if worker.Is(stacks.Handler) {
		return true
	}
	ownHelpers := len(worker.Parents) > 0 && q.Queued.Count() == 1 && s.parent(worker.Parents[0]) == q.Queued[0]
	return !ownHelpers && (len(q.Queued.Doing(stacks.Sending)) > 0 || q.Queued.Count() > q.Workers.Count())
}
