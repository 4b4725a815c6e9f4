package suspects

import (
	"fmt"
	"iter"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence/stacks"
)

var executorCauses = map[stacks.Activity]diagnosis.Cause{
	stacks.Sleeping:    diagnosis.BlockingOnExecutor,
	stacks.InputOutput: diagnosis.BlockingOnExecutor,
	stacks.Querying:    diagnosis.BlockingOnExecutor,
	stacks.Computing:   diagnosis.CPUOnExecutor,
	stacks.RoundTrip:   diagnosis.UpstreamOnExecutor,
}

// executors finds handlers queued behind a set of workers, or the holders of
// a semaphore, of which none is free.
func executors(s *scene) (leads []lead) {
	queued := filter(s.unexplained(stacks.Receiving, stacks.Sending, stacks.Unknown, stacks.Joining), func(m *member) bool { return m.handling })
	if len(queued) == 0 {
		return nil
	}
	free := map[string]bool{}
	for _, m := range s.members {
		free[m.root] = free[m.root] || m.idle
	}
	workers := s.all(func(m *member) bool {
		_, working := executorCauses[m.activity]
		return working && m.busy() && !m.explained && !m.main && (m.handling || !free[m.root])
	})
	crews := map[string][]*member{}
	for _, w := range workers {
		crews[w.root] = append(crews[w.root], w)
	}
	index := indexNeighbours(workers)
	nearest := map[*member]candidate{}
	for _, same := range partition(queued, bySite) {
		if c, ok := executorOf(index.near(same[0].site), crews); ok {
			for _, m := range same {
				nearest[m] = c
			}
		}
	}
	queued = filter(queued, func(m *member) bool { return nearest[m].member != nil })
	for _, behind := range partition(queued, func(m *member) string { return nearest[m].root }) {
		if l, ok := saturated(s, nearest[behind[0]], crews, behind); ok {
			leads = append(leads, l)
		}
	}
	return leads
}

// executorOf picks a worker among the groups near a queued handler. Another
// handler counts only if it has passed the same gate, and a goroutine that is
// merely in the same package only if it has fellows.
func executorOf(near iter.Seq[candidate], crews map[string][]*member) (candidate, bool) {
	for c := range near {
		fellows := c.Count > 1 || len(crews[c.root]) > 1
		if c.nearness == pastTheLock || !c.handling && (fellows || c.nearness == sameType && c.depth > 1) {
			return c, true
		}
	}
	return candidate{}, false
}

func saturated(s *scene, worker candidate, crews map[string][]*member, queued []*member) (lead, bool) {
	crew := crews[worker.root]
	// A handler that waits for a job under way is not queued.
	submitting := worker.handling || slices.ContainsFunc(queued, func(m *member) bool { return m.activity == stacks.Sending })
	if !submitting && count(queued) <= count(crew) {
		return lead{}, false
	}
	// Nor is one that waits for helpers of its own.
	if parents := worker.Parents; !worker.handling && len(parents) > 0 && count(queued) == 1 && s.goroutine(parents[0]) == queued[0] {
		return lead{}, false
	}
	tasks := partition(crew, func(m *member) diagnosis.Cause { return executorCauses[m.activity] })
	most := slices.MaxFunc(tasks, func(a, b []*member) int { return count(a) - count(b) })
	busiest := slices.MaxFunc(most, func(a, b *member) int { return a.Count - b.Count })
	l := lead{
		cause: executorCauses[busiest.activity], role: Holder, at: busiest.site, holders: crew, waiters: queued, weight: strong,
		why: fmt.Sprintf("No worker is free: %d of %d are %s. Behind them: %s in %s%s.", count(most), count(crew), busiest.activity,
			plural(count(queued), "request"), short(queued[0].site.Func), lasting(queued)),
		check: "Time a cheap request meanwhile, and note the process's CPU use.",
	}
	if worker.nearness == samePackage {
		l.weight = likely
	}
	return l, true
}

// drain finds the requests that keep http.Server.Shutdown waiting.
func drain(s *scene) []lead {
	draining := s.unexplained(stacks.Draining)
	open := s.all(func(m *member) bool { return m.handling && m.activity != stacks.Draining })
	if len(draining) == 0 || len(open) == 0 {
		return nil
	}
	oldest := slices.MaxFunc(open, func(a, b *member) int { return a.Minutes - b.Minutes })
	return []lead{{
		cause: diagnosis.DrainNeverEnds, role: Holder, at: oldest.site, holders: open, waiters: draining, weight: strong + 10,
		why: fmt.Sprintf("Shutdown, called from %s, waits for %s; this one is %s%s.", short(draining[0].site.Func),
			plural(count(open), "open request"), oldest.activity, lasting([]*member{oldest})),
		check: "See whether Shutdown's context has a deadline, and whether anything tells this handler to end.",
	}}
}
