package facts

import (
	"slices"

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
	// A handler that is past a gate may be waiting on a timer, which looks like any other channel.
	workers = append(workers, queued.Doing(stacks.Receiving)...)
	crews := map[string]stacks.Tasks{}
	for _, g := range workers {
		crews[g.Root()] = append(crews[g.Root()], g)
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
	for _, behind := range stacks.Partition(behindSome, func(g *stacks.Group) string { return nearest[g].Root() }) {
		worker := nearest[behind[0]]
		q := Queue{crews[worker.Root()].Where(func(g *stacks.Group) bool { return !slices.Contains(behind, g) }), behind, Convincing}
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
	}
	s.explain(explained)
}

// workerFor picks a worker among the groups near a queued handler. Another handler counts if it
// has passed the same gate, or if there are several and the queued one is blocked on a send.
// A task that is merely in the same package counts only if it has fellows.
func workerFor(queued *stacks.Group, index neighbours, crews map[string]stacks.Tasks) Holder {
	sending := queued.Activity == stacks.Sending
	for h := range index.near(queued.Site()) {
		fellows := crews[h.Root()].Count() > 1
		switch {
		case h.Activity == stacks.Receiving:
			// Two lines of one stream's loop are no gate.
			if h.Nearness == PastTheLock && (sending || h.Frame != h.Site()) {
				return h
			}
		case h.Nearness == PastTheLock, h.Is(stacks.Handler) && sending && h.Count > 1,
			!h.Is(stacks.Handler) && (fellows || h.Nearness == SameType && h.Depth() > 1):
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
