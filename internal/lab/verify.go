package lab

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// DefaultJobs is more than the cores, since a scenario mostly waits.
func DefaultJobs() int { return min(5*max(runtime.NumCPU(), 2), 12) }

// Verify runs the scenarios, jobs at a time, and returns the runs that began,
// in order. The first error ends the rest. progress is called after each run.
func (l *Lab) Verify(ctx context.Context, scenarios []faults.Scenario, jobs int, options Options, progress func(done int)) ([]*record.Run, error) {
	runs := make([]*record.Run, len(scenarios))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	var mu sync.Mutex
	done := 0
	for _, i := range startingOrder(scenarios) {
		s := scenarios[i]
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			runs[i], _, err = l.Run(ctx, s, options)
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done)
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(runs, func(r *record.Run) bool { return r == nil }), err
}

// startingOrder spreads the scenarios with trials, which keep a core busy, among the others, which mostly wait.
func startingOrder(scenarios []faults.Scenario) []int {
	kinds := map[bool][]int{}
	for i, s := range scenarios {
		p, _ := probe.Named(s.Family.Probe)
		kinds[p.Gated] = append(kinds[p.Gated], i)
	}
	place := make([]float64, len(scenarios))
	for _, kind := range kinds {
		for n, i := range kind {
			place[i] = float64(n) / float64(len(kind))
		}
	}
	return slices.SortedStableFunc(slices.Values(slices.Concat(kinds[true], kinds[false])), func(a, b int) int { return cmp.Compare(place[a], place[b]) })
}
