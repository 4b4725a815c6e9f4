package trial

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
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

func (r *replica) scripts(p pair) []evidence.Script {
	var scripts []evidence.Script
	for _, first := range p.orders() {
		q := p.requests[first]
		for _, i := range q.tried() {
			// To be held before a BEGIN is to be held before the statement after it.
			if !q.points[i].Begins && !r.followsIdleRead(q, i) {
				scripts = append(scripts, p.script(first, evidence.Hold, i+1))
			}
		}
	}
	if p.requests[0].firstWrite() > 0 && p.requests[1].firstWrite() > 0 {
		scripts = append(scripts, p.script(0, evidence.BothRead, 0))
	}
	return scripts
}

// plainRead matches a query of tables, and takesLock one that locks, or calls a function that may do anything.
var (
	plainRead = lazy.Regexp(`(?i)^select\b.*\bfrom\b`)
	takesLock = lazy.Regexp(`(?i)\bfor (no key |key )?(update|share)\b|lock\w*\(|nextval\(|;| \.\.\.$`)
	// writtenTable ends in the table of a write, which in a clean run may have found no row to change.
	writtenTable = lazy.Regexp(`(?i)\b(into|update|delete from) (only )?[^\s(]+`)
)

// followsIdleRead reports whether the point before one reads nothing that a request changes. To be held after
// such a read is to be held before it. That is known only where two instances share nothing but the database and the stub.
func (r *replica) followsIdleRead(q *request, i int) bool {
	if i == 0 || len(r.instances) == 1 || len(r.Target.Services) > 0 {
		return false
	}
	// The first statement of a transaction may fix its snapshot.
	read := q.points[i-1]
	if i > 1 && q.points[i-2].Begins || !slices.Contains(q.tried(), i-1) || read.afterReply != q.points[i].afterReply {
		return false
	}
	reads := func(name string) bool { return mentions(read.Text, name) }
	changes := func(p point) bool {
		return slices.ContainsFunc(p.Writes, reads) || slices.ContainsFunc(writtenTable().FindAllString(p.Text, -1), reads)
	}
	// In a race a request may take a branch that no clean run does, so the writes of all requests count.
	return plainRead().MatchString(read.Text) && !takesLock().MatchString(read.Text) && !slices.ContainsFunc(r.indirect, reads) &&
		!slices.ContainsFunc(r.requests, func(writer *request) bool { return slices.ContainsFunc(writer.points, changes) })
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
