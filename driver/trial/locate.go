package trial

import (
	"slices"
	"sync"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// locate makes a clean run in which each point is held while stacks show who waits for it.
func (r *replica) locate(q *request) {
	var mu sync.Mutex
	callers := map[string][][]stacks.Frame{}
	r.cleanRun(q, 0, func(p *gate.Point) gate.Order {
		if !r.background[p.Key] {
			var frames []stacks.Frame
			// The caller may not have begun to wait yet.
			r.Until(2*blink, func() bool { frames = r.callersOf(p); return frames != nil })
			mu.Lock()
			defer mu.Unlock()
			callers[p.Key] = append(callers[p.Key], frames)
		}
		return gate.Order{}
	}, r.likeOnce(q))
	mu.Lock()
	defer mu.Unlock()
	for i, p := range q.points {
		if seen := callers[p.Key]; p.occurrence <= len(seen) {
			q.points[i].callers = seen[p.occurrence-1]
		}
	}
}

func (r *replica) callersOf(p *gate.Point) (callers []stacks.Frame) {
	o, activity := r.instances[0].Stacks(), stacks.Querying
	if p.Call {
		activity = stacks.RoundTrip
	}
	if o == nil || o.Stacks == nil {
		return nil
	}
	waiting := o.Stacks.Dump.Tasks.Doing(activity).Where(func(g *stacks.Group) bool { return !g.Site().Library() })
	if len(waiting) > 1 {
		waiting = waiting.With(stacks.Handler)
	}
	if len(waiting) != 1 {
		return nil
	}
	for _, f := range waiting[0].Frames {
		if !f.Library() {
			callers = append(callers, *f)
		}
	}
	return callers
}

// choosePlaces gives each point the innermost line that is its alone. A line that different statements pass through is a helper's,
// and one that those of all requests do only launches the service. With no other line of its own, the service is an installed package.
func (k *knowledge) choosePlaces() {
	keys, all, requests := map[stacks.Frame]map[string]bool{}, map[string]bool{}, map[*request]bool{}
	for _, q := range k.requests {
		for _, p := range q.points {
			for _, f := range p.callers {
				if keys[f] == nil {
					keys[f] = map[string]bool{}
				}
				keys[f][p.Text], all[p.Text], requests[q] = true, true, true
			}
		}
	}
	for _, q := range k.requests {
		for i, p := range q.points {
			callers := slices.DeleteFunc(slices.Clone(p.callers), func(f stacks.Frame) bool { return !f.Own() })
			if !slices.ContainsFunc(callers, func(f stacks.Frame) bool { return len(requests) == 1 || len(all) == 1 || len(keys[f]) < len(all) }) {
				callers = p.callers
			}
			if len(callers) > 0 {
				q.points[i].Where = &callers[max(slices.IndexFunc(callers, func(f stacks.Frame) bool { return len(keys[f]) == 1 }), 0)]
			}
		}
	}
}
