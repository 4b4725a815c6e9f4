package facts

import (
	"cmp"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Queue is requests that wait for a set of workers, of which none is free.
type Queue struct {
	Workers, Queued stacks.Tasks
	Odds            Odds
	// Pool and Size are set for a named executor, whose queue a dump does not show.
	Pool string
	Size int
}

// crew names the set of workers that a task belongs to.
func crew(g *stacks.Group) string { return cmp.Or(g.Pool, g.Root()) }

func (s *Stacks) findQueues() {
	queued := s.Unexplained.With(stacks.Handler).Parked()
	if len(queued) == 0 {
		return
	}
	free := map[string]bool{}
	for _, g := range s.Tasks.Where(func(g *stacks.Group) bool { return Idle(g) || g.Pool != "" && !Busy(g) }) {
		free[crew(g)] = true
	}
	workers := s.Unexplained.AtWork().Lacking(stacks.Main).Where(func(g *stacks.Group) bool { return Busy(g) && (g.Is(stacks.Handler) || !free[crew(g)]) })
	crews := map[string]stacks.Tasks{}
	for _, g := range workers {
		crews[crew(g)] = append(crews[crew(g)], g)
	}
	index, nearest := s.indexNeighbours(workers), map[*stacks.Group]Holder{}
	var behindSome stacks.Tasks
	for _, same := range queued.BySite() {
		if worker := workerFor(same[0], index, crews); worker.Group != nil {
			for _, g := range same {
				behindSome, nearest[g] = append(behindSome, g), worker
			}
		}
	}
	var explained stacks.Tasks
	for _, behind := range stacks.Partition(behindSome, func(g *stacks.Group) string { return crew(nearest[g].Group) }) {
		worker := nearest[behind[0]]
		q := Queue{Workers: crews[crew(worker.Group)], Queued: behind, Odds: Convincing}
		switch {
		case len(q.Workers) == 0 || !s.isFull(q, worker):
			continue
		case worker.Nearness == SamePackage && len(behind.Doing(stacks.Sending)) == 0:
			q.Odds = Possible // They may be waiting for something else, so other rules see them too.
		case worker.Nearness == SamePackage:
			q.Odds = Likely
			fallthrough
		default:
			explained = append(append(explained, q.Workers...), q.Queued...)
		}
		s.Queues = append(s.Queues, q)
		s.link(behind, Worker, q.Workers.Largest())
	}
	s.explain(explained)
}

// workerFor picks a worker among the groups near a queued handler. Other handlers count if there are several and the
// queued one is blocked on a send. A task that is merely in the same package counts only if it has fellows and a job.
func workerFor(queued *stacks.Group, index neighbours, crews map[string]stacks.Tasks) Holder {
	for h := range index.near(queued.Site()) {
		fellows := crews[crew(h.Group)].Count() > 1
		switch {
		case h.Is(stacks.Handler):
			if queued.Activity == stacks.Sending && h.Count > 1 {
				return h
			}
		case h.Nearness == SamePackage && (IsStream(queued) || isTimerLoop(h.Group) && queued.Activity != stacks.Sending):
		case fellows, h.Nearness == PastTheLock, h.Nearness == SameType && h.Depth() > 1:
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
