package classify

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

// resource is one kind of thing that a stream may take.
type resource struct {
	// noun is counted, and state follows it.
	noun, state string
	// unpooled marks what no pool holds, so that any number of them is too many.
	unpooled bool
	// kept counts, for each round, the things that the service had then, had
	// not had at rest, and still has at the end. It is nil if a look is missing.
	kept []int
	// first and last are the looks at rest and at the end.
	first, last *evidence.Observation
	// set is the goroutines that were kept.
	set change.Set
}

func (r resource) count() string { return evidence.Plural(r.kept[len(r.kept)-1], r.noun) + r.state }

// track follows things by identity, so that what is merely slow to go does not count.
func track[T comparable](d *disconnects, noun string, look func(round) *evidence.Observation, list func(*evidence.Observation) []T) resource {
	r := resource{noun: noun, first: look(d.rounds[0]), last: look(d.final())}
	if slices.ContainsFunc(d.rounds, func(r round) bool { return look(r) == nil }) {
		return r
	}
	lasting := map[T]bool{}
	for _, thing := range list(r.last) {
		lasting[thing] = true
	}
	for _, thing := range list(r.first) {
		delete(lasting, thing)
	}
	for _, each := range d.rounds {
		r.kept = append(r.kept, len(slices.DeleteFunc(slices.Clone(list(look(each))), func(thing T) bool { return !lasting[thing] })))
	}
	return r
}

func (d *disconnects) trackDescriptors(noun string, kinds ...evidence.DescriptorKind) resource {
	return track(d, noun, func(r round) *evidence.Observation { return r.descriptors }, func(o *evidence.Observation) []evidence.Descriptor {
		var list []evidence.Descriptor
		for _, open := range o.Descriptors.List {
			if open.Name = strings.TrimSuffix(open.Name, " (deleted)"); slices.Contains(kinds, open.Kind) {
				list = append(list, open)
			}
		}
		return list
	})
}

// trackSessions follows sessions that stay in one state. One that has moved on was not abandoned.
func (d *disconnects) trackSessions(noun, state string) resource {
	return track(d, noun, func(r round) *evidence.Observation { return r.sessions }, func(o *evidence.Observation) []evidence.Session {
		var list []evidence.Session
		for _, s := range o.Sessions.List {
			if strings.HasPrefix(s.State, state) {
				list = append(list, evidence.Session{PID: s.PID, State: s.State})
			}
		}
		return list
	})
}

func (d *disconnects) trackGoroutines() {
	rest := d.rounds[0].stacks
	left := func(o *evidence.Observation) change.Set {
		idle := change.All(rest.Stacks.Dump).Without(change.Busy(rest.Stacks.Dump, o.Stacks.Dump))
		return change.All(o.Stacks.Dump).Without(idle)
	}
	// A goroutine counts as what it is at the end: on its way there it may be anywhere.
	follow := func(noun string, keep func(change.Goroutine) bool) resource {
		var kept change.Set
		if rest != nil && d.final().stacks != nil {
			kept = left(d.final().stacks).Where(keep)
		}
		r := track(d, noun, func(r round) *evidence.Observation { return r.stacks }, func(o *evidence.Observation) []int64 {
			var ids []int64
			for _, g := range left(o).AlsoIn(kept) {
				ids = append(ids, g.ID)
			}
			return ids
		})
		r.set = kept
		return r
	}
	d.handlers = follow("handler", change.Goroutine.Serving)
	d.producers = follow("goroutine", isProducer)
	d.bodies = follow("client connection", holdsBody)
	d.goroutines = follow("goroutine", func(g change.Goroutine) bool { return !g.Serving() && !isProducer(g) && !holdsBody(g) })
}
