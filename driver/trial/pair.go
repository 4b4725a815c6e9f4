package trial

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
)

// A pair is two requests. The first always goes to the first instance, whichever is held.
type pair struct {
	requests [2]*request
	sameKey  bool
}

func (p pair) script(first int, fault evidence.Fault, point int) evidence.Script {
	return evidence.Script{Request: p.requests[first].Name, Other: p.requests[1-first].Name, SameKey: p.sameKey, Fault: fault, Point: point}
}

// orders lists which request may go first. A request with itself has only one order.
func (p pair) orders() []int {
	if p.requests[0] == p.requests[1] {
		return []int{0}
	}
	return []int{0, 1}
}

// pairs lists those of which one writes a table that the other touches.
func (r *replica) pairs(requests []*request) []pair {
	var pairs []pair
	for i, a := range requests {
		for _, b := range requests[i:] {
			if r.disturbs(a, b) || r.disturbs(b, a) {
				pairs = append(pairs, pair{requests: [2]*request{a, b}})
			}
			if a == b && a.keyed && len(a.once) > 0 {
				pairs = append(pairs, pair{[2]*request{a, a}, true})
			}
		}
	}
	return pairs
}

func (r *replica) disturbs(writer, other *request) bool {
	return slices.ContainsFunc(writer.once.Rows(), func(c evidence.Change) bool {
		return other.once.Touches(c.Table) || slices.ContainsFunc(other.points, func(p point) bool {
			return mentions(p.Text, c.Table) || slices.ContainsFunc(r.indirect, func(name string) bool { return mentions(p.Text, name) })
		})
	})
}

func (p pair) scripts() []evidence.Script {
	var scripts []evidence.Script
	for _, first := range p.orders() {
		q := p.requests[first]
		for _, i := range q.tried() {
			// To be held before a BEGIN is to be held before the statement after it.
			if !q.points[i].Begins {
				scripts = append(scripts, p.script(first, evidence.Hold, i+1))
			}
		}
	}
	if p.requests[0].firstWrite() > 0 && p.requests[1].firstWrite() > 0 {
		scripts = append(scripts, p.script(0, evidence.BothRead, 0))
	}
	return scripts
}

// firstWrite is the index of the first point that changes the state, or -1.
func (q *request) firstWrite() int {
	return slices.IndexFunc(q.points, func(p point) bool { return p.changes })
}

// pairOf finds a script's pair, and which of the two it has go first.
func (k *knowledge) pairOf(script evidence.Script) (p pair, first int) {
	p = pair{[2]*request{k.named(script.Request), k.named(script.Other)}, script.SameKey}
	if slices.Index(k.requests, p.requests[0]) > slices.Index(k.requests, p.requests[1]) {
		p.requests[0], p.requests[1], first = p.requests[1], p.requests[0], 1
	}
	return p, first
}
