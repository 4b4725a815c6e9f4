package trial

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/internal/lazy"
)

// knowledge is what the first copy's clean runs showed. It does not change once the trials have begun.
type knowledge struct {
	target   *target.Target
	requests []*request
	// background has the keys of the points that come at rest, every period at the most.
	background map[string]bool
	period     time.Duration
	// bookkeeping has the tables, columns and calls that no state is to hold.
	bookkeeping map[column]bool
	// constant has the headers of calls that name no write.
	constant map[string]bool
	// headers has their values in the latest run, by route and name.
	headers  map[string]string
	learning bool
	volatile evidence.Volatile
	// cold is how long the slowest request took the first time.
	cold time.Duration
	// startsBusy is set if work in the background changes what a new copy starts with, as a relay does with an outbox that before has filled.
	startsBusy bool
	// idlesInTransaction is set for a service that leaves transactions open even when nothing fails.
	idlesInTransaction bool
	// forgetsSignIn is set, at any time, once an instance has refused the credentials of another.
	forgetsSignIn atomic.Bool
}

func newKnowledge(t *target.Target) *knowledge {
	k := &knowledge{
		target: t, background: map[string]bool{}, bookkeeping: map[column]bool{}, constant: map[string]bool{},
		headers: map[string]string{}, volatile: evidence.Volatile{}, learning: true,
	}
	for _, named := range t.Requests {
		k.requests = append(k.requests, &request{Named: named, keyed: named.Mentions("${KEY}", t.Headers)})
	}
	return k
}

// A column with no name stands for its whole table, or for a call.
type column struct{ table, name string }

func (c column) String() string { return strings.TrimSuffix(c.table+"."+c.name, ".") }

// A request is a listed one, with what its clean runs showed.
type request struct {
	target.Named
	evidence.Plan
	points []point
	keyed  bool
	// once is what it leaves on the first copy.
	once evidence.State
	// latency is the time to its reply, gap the longest pause on the way there, and lag how long its points go on after the reply.
	latency, gap, lag time.Duration
	// remembered is set if the process remembers it, so that only a restart undoes it.
	remembered   bool
	pairsLeftOut int
}

// A point is known by its key and by how often that has come.
type point struct {
	gate.Point
	occurrence int
	afterReply bool
	// changes is set if it writes something that the state shows, or that work in the background goes on from.
	changes bool
	// callers are the frames that wait for it, less those of drivers, the innermost first.
	callers []stacks.Frame
}

func (p point) is(other point) bool { return p.Key == other.Key && p.occurrence == other.occurrence }

func (q *request) fit() bool { return q.Reply.OK() && q.Unfit == "" }

// fit lists the requests that can be tried.
func (k *knowledge) fit() []*request {
	return slices.DeleteFunc(slices.Clone(k.requests), func(q *request) bool { return !q.fit() })
}

func (k *knowledge) named(name string) *request {
	if i := slices.IndexFunc(k.requests, func(q *request) bool { return q.Name == name }); i >= 0 {
		return k.requests[i]
	}
	return nil
}

func (k *knowledge) ignores(table, name string) bool {
	return k.bookkeeping[column{table, name}] || k.target.Ignores(table, name)
}

// polls reports whether work in the background looks at a table.
func (k *knowledge) polls(table string) bool {
	for key := range k.background {
		if mentions(key, table) {
			return true
		}
	}
	return false
}

var word = lazy.Regexp(`[\pL\d_$]+`)

// mentions reports whether a statement has a table's name, whatever its schema, case and quotes.
func mentions(statement, table string) bool {
	names := word().FindAllString(strings.ToLower(table), -1)
	return len(names) > 0 && slices.Contains(word().FindAllString(strings.ToLower(statement), -1), names[len(names)-1])
}

// own numbers the points that are not the background's. A BEGIN belongs to whatever follows it.
func (k *knowledge) own(all []gate.Point) []point {
	var points []point
	seen := map[string]int{}
	for i, p := range all {
		key := p.Key
		if p.Begins && !p.Struck {
			next := slices.IndexFunc(all[i+1:], func(later gate.Point) bool { return later.Session == p.Session })
			if next < 0 || all[i+1+next].Begins {
				continue
			}
			key = all[i+1+next].Key
		}
		if !k.background[key] {
			seen[p.Key]++
			points = append(points, point{Point: p, occurrence: seen[p.Key]})
		}
	}
	return points
}

// maxShown is how often the record of a trial has one statement of a loop, for each of its requests.
const maxShown = 5

// shown is the points as a bundle has them, each with the place in the code that a clean run showed.
func (k *knowledge) shown(points []point, ran ...*request) []evidence.Point {
	var all []evidence.Point
	for _, p := range points {
		if p.occurrence > maxShown*len(ran) && !p.Struck && p.Error == "" {
			continue
		}
		q := ran[0]
		if p.Second {
			q = ran[len(ran)-1]
		}
		if i := slices.IndexFunc(q.points, p.is); i >= 0 {
			p.Where = q.points[i].Where
		} else if i := slices.IndexFunc(q.points, func(planned point) bool { return planned.Key == p.Key }); i >= 0 {
			p.Where = q.points[i].Where
		}
		all = append(all, p.Point.Point)
	}
	return all
}
