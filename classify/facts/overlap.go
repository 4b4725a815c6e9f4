package facts

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/diaglab/diaglab/evidence"
)

// Overlap is what one trial of a race left. Its states are stable.
type Overlap struct {
	Ending
	// Serial has what each order leaves, and Alone what each request leaves with the other refused.
	Serial []Ending
	Alone  [2]evidence.State
	// Explained is set if it ended as an order does, or as one request alone, or with nothing done.
	Explained bool
}

// Ending is which of two requests succeeded, and the state.
type Ending struct {
	Succeeded [2]bool
	State     evidence.State
}

func (r references) compareOverlap(o *Outcome) {
	script := evidence.Script{Request: o.Request, Other: o.Other, SameKey: o.SameKey, Fault: evidence.Serial}
	inOrder := r.runs[reference{o.Copy, script}]
	script.Request, script.Other = o.Other, o.Request
	reversed, first, second := r.runs[reference{o.Copy, script}], r.clean(o.Request, o.Copy), r.clean(o.Other, o.Copy)
	if inOrder == nil || reversed == nil || first == nil || second == nil {
		return
	}
	o.References = slices.Compact(evidence.Observations{inOrder, reversed})
	known := slices.Concat(inOrder.Trial.State, reversed.Trial.State, first.Trial.State, second.Trial.State)
	both := o.Replies[0].Accepted() && o.Replies[1].Accepted()
	// A request that is refused may leave a note of that, or its claim on a key.
	compared := func(t *evidence.Trial) evidence.State {
		return r.volatile.Linked(t.State).Where(func(c evidence.Change) bool { return known.Touches(c.Table) && (both || !c.Claim) })
	}
	ending := func(t *evidence.Trial, ours int) Ending {
		return Ending{[2]bool{t.Replies[ours].Accepted(), t.Replies[1-ours].Accepted()}, compared(t)}
	}
	v := &Overlap{Ending: ending(o.Trial, 0), Serial: []Ending{ending(inOrder.Trial, 0), ending(reversed.Trial, 1)}, Alone: [2]evidence.State{compared(first.Trial), compared(second.Trial)}}
	sound := append(slices.Clone(v.Serial), Ending{[2]bool{true, false}, v.Alone[0]}, Ending{[2]bool{false, true}, v.Alone[1]}, Ending{})
	v.Explained = slices.ContainsFunc(sound, func(e Ending) bool {
		return e.Succeeded == v.Succeeded && (e.State.Same(v.State) || sharedOut(e.State, v.State))
	})
	v.Explained = v.Explained || both && o.Request == o.Other && v.State.Same(v.Serial[0].State) && mayBothSucceed(inOrder.Trial)
	o.Overlap = v
}

var removes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)delete|remove|destroy`) })

// mayBothSucceed reports whether a request's repeat is refused only because there is nothing left to remove, or because
// the first has ended the session that sent both. An overlap that leaves the same state then harms nobody.
func mayBothSucceed(serial *evidence.Trial) bool {
	first, again := serial.Replies[0], serial.Replies[1]
	if again.Status == 404 || again.Status == 410 {
		return removes().MatchString(first.Request())
	}
	return again.TurnedDown() && slices.ContainsFunc(serial.State.Of(evidence.Removed), func(c evidence.Change) bool {
		return strings.Contains(strings.ToLower(c.Table), "session")
	})
}

// sharedOut reports whether two states differ only in that one call of the first is several smaller ones in the second.
// Two requests that share a batch of work each announce their own part of it.
func sharedOut(whole, parts evidence.State) bool {
	extra := parts.Without(whole)
	if len(extra) == 0 || len(whole.Without(parts)) > 0 {
		return false
	}
	largest := func(s evidence.State, route string) (size int) {
		for _, c := range s {
			if c.Table == route {
				size = max(size, c.Size)
			}
		}
		return size
	}
	return !slices.ContainsFunc(extra, func(c evidence.Change) bool { return largest(parts, c.Table) >= largest(whole, c.Table) })
}

// Nearest is the order whose ending is most like this one.
func (v *Overlap) Nearest() Ending {
	return slices.MinFunc(v.Serial, func(a, b Ending) int { return len(Differences(a.State, v.State)) - len(Differences(b.State, v.State)) })
}

// Both reports whether both requests succeeded.
func (e Ending) Both() bool { return e.Succeeded == [2]bool{true, true} }

// Overwritten finds a table with a row that both requests wrote, and that ended as one of them alone leaves it although no order ends so.
func (o *Outcome) Overwritten() (table string, found bool) {
	v := o.Overlap
	if !v.Both() {
		return "", false
	}
	alone, wrong := slices.Concat(v.Alone[:]...).Of(evidence.Changed), Differences(v.State, v.Nearest().State)
	for _, c := range v.State.Of(evidence.Changed) {
		isIt := func(other evidence.Change) bool { return other.Signature() == c.Signature() }
		inOrder := slices.ContainsFunc(v.Serial, func(e Ending) bool { return e.Both() && slices.ContainsFunc(e.State, isIt) })
		// Both may well set a flag or a reference alike, and go wrong elsewhere.
		matters := len(c.Amounts) > 0 || len(wrong) == 0 || slices.ContainsFunc(wrong, func(place string) bool { return strings.HasPrefix(place+".", c.Table+".") })
		if matters && !inOrder && slices.ContainsFunc(alone, func(other evidence.Change) bool { return isIt(other) && other.Writes < c.Writes }) {
			return c.Table, true
		}
	}
	// A request that saves every column puts back the starting values, which no state shows.
	for _, c := range alone {
		for name := range c.Columns {
			lacks := func(e Ending) bool {
				return !slices.ContainsFunc(e.State, func(other evidence.Change) bool { _, has := other.Columns[name]; return has && other.Row == c.Row })
			}
			if lacks(v.Ending) && !slices.ContainsFunc(v.Serial, lacks) && o.wrote(c.Table, false) && o.wrote(c.Table, true) {
				return c.Table, true
			}
		}
	}
	return "", false
}

func (o *Outcome) wrote(table string, second bool) bool {
	return slices.ContainsFunc(o.Points, func(p evidence.Point) bool { return p.Second == second && slices.Contains(p.Writes, table) })
}

// Disjoint reports whether both succeeded, and each did what it does alone to rows that the other left alone.
func (v *Overlap) Disjoint() bool {
	return v.Both() && v.State.Same(slices.Concat(v.Alone[:]...))
}

// AddedTwice reports whether one request, raced with itself, added one and the same row twice where an order adds it once.
func (o *Outcome) AddedTwice() bool {
	v := o.Overlap
	if o.Request != o.Other {
		return false
	}
	_, overwritten := o.Overwritten()
	return slices.ContainsFunc(v.State.Without(v.Nearest().State), func(c evidence.Change) bool {
		count := func(s evidence.State) int {
			return len(s.Where(func(other evidence.Change) bool { return other.Table == c.Table && other.Operation == evidence.Added }))
		}
		return count(v.State) > count(v.Nearest().State) && (o.SameKey || !c.Keyed && !overwritten && (len(v.State.Of(evidence.Changed)) == 0 || !v.Serial[0].Both()))
	})
}
