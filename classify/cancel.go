package classify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

const (
	minRounds = 3
	// What a pool could explain is a leak only if it goes on for this many rounds.
	poolRounds = 24
)

// disconnects is what the cancel probe shows.
type disconnects struct {
	// rounds starts with the service at rest, so that round n has index n.
	rounds []round
	// served is the last round that got its stream.
	served int

	handlers, producers, bodies, goroutines resource
	transactions, sessions                  resource
	openFiles, sockets, files               resource
}

type round struct {
	all                                          evidence.Observations
	stream, stacks, descriptors, files, sessions *evidence.Observation
}

// resource is one kind of thing that a stream may take.
type resource struct {
	noun string
	// kept counts, for each round, the things that the service had then, had
	// not had at rest, and still has at the end. It is nil if a look is missing.
	kept []int
	// first and last are the looks at rest and at the end.
	first, last *evidence.Observation
	// set is the goroutines that were kept.
	set change.Set
}

func readCancel(b *evidence.Bundle) diagnosis.Diagnosis {
	d := newDisconnects(b.Observations)
	n := len(d.rounds) - 1
	switch {
	case n < minRounds || slices.ContainsFunc(d.rounds[1:], func(r round) bool { return r.stream == nil }):
		return lacking(fmt.Sprintf("%d or more rounds, each with its request", minRounds))
	case d.served == 0:
		return undecided("Declare a stream request that succeeds.", "No round got its stream (%s).", d.rounds[1].stream.Describe())
	case d.served == n-1:
		return missed("Only the last round was refused, which is not yet a lasting refusal.")
	case d.refused() && d.final().stream.HTTP.Status/100 == 4 && d.final().stream.HTTP.Status != 429:
		return undecided("Declare a stream request that can be repeated.", "Later rounds were turned down (%s).", d.final().stream.Describe())
	}

	if d.handlers.kept != nil {
		if c := firstOf(d, disconnectNotNoticed, producerLeftBlocked); c != nil {
			return faulty(c)
		}
		if claims := allOf(d, connectionNotReturned, httpConnectionLeak, leaseNotReleased, cleanupFailed); len(claims) > 0 {
			return faulty(claims...)
		}
	}
	if c := d.leakAfterDisconnect(); c != nil {
		return broadly(b, c)
	}
	if verdict, doubt := d.doubt(b); doubt {
		return verdict
	}
	end := d.final()
	verdict := sound("After %s nothing is still growing, and the last round was served.", evidence.Plural(n, "disconnect")).
		from(end.stream, end.descriptors, end.files, end.stacks).
		not(diagnosis.LeaseNotReleased, "descriptors do not grow, and no round is refused for long", end.descriptors, end.stream).
		not(diagnosis.CleanupFailed, "temporary files do not grow", end.files).
		not(diagnosis.ProducerLeftBlocked, "no goroutine is left behind", end.stacks).
		not(diagnosis.ConnectionNotReturned, "no session is left in a transaction", end.sessions).
		healthy()
	if !b.Has(evidence.HasStacks) {
		verdict.Next = "With no stacks, a leak of goroutines or threads alone would not show."
	}
	return verdict
}

func newDisconnects(all evidence.Observations) *disconnects {
	d := &disconnects{}
	for n, in := 0, all.In(evidence.StepRest); n == 0 || len(in) > 0; in = all.In(evidence.StepRound).Round(n) {
		r := round{
			all: in, stream: in.Requests(evidence.RoleStream).Last(), stacks: in.Of(evidence.KindStacks).Last(),
			descriptors: in.Of(evidence.KindDescriptors).Last(), files: in.Of(evidence.KindFiles).Last(), sessions: in.Of(evidence.KindSessions).Last(),
		}
		if r.stream != nil && r.stream.HTTP.Accepted() {
			d.served = n
		}
		d.rounds = append(d.rounds, r)
		n++
	}
	d.trackGoroutines()
	d.transactions = d.trackSessions("session idle in transaction", "idle in transaction")
	d.sessions = d.trackSessions("database session", "")
	d.openFiles = d.trackDescriptors("open file", evidence.FileDescriptor, evidence.PipeDescriptor, evidence.OtherDescriptor)
	d.sockets = d.trackDescriptors("socket", evidence.SocketDescriptor)
	d.files = track(d, "temporary file", func(r round) *evidence.Observation { return r.files },
		func(o *evidence.Observation) []string { return o.Files.Names })
	return d
}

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

func (d *disconnects) final() round { return d.rounds[len(d.rounds)-1] }

// refused reports a lasting refusal: the driver waits out the settling time at the first.
func (d *disconnects) refused() bool { return d.served < len(d.rounds)-1 }

// leaks reports growth through the last rounds or, where rounds came to be
// refused, one thing kept for each round that was served.
func (d *disconnects) leaks(r resource) bool {
	n := len(r.kept) - 1
	if n < 0 {
		return false
	}
	if d.refused() {
		return r.kept[d.served] >= d.served
	}
	stride := max(1, n/8)
	return r.kept[n] > r.kept[n-stride] && r.kept[n-stride] > r.kept[n-2*stride] && r.kept[n-2*stride] > r.kept[n-3*stride]
}

// poolsRuledOut reports whether growth that a pool could explain has gone on too long for that.
func (d *disconnects) poolsRuledOut() bool { return d.refused() || len(d.rounds) > poolRounds }

// flat reports whether a resource was seen, and does not leak.
func (d *disconnects) flat(r resource) bool { return r.kept != nil && !d.leaks(r) }

func (r resource) count() string {
	noun, rest, _ := strings.Cut(r.noun, " idle")
	if rest != "" {
		return evidence.Plural(r.kept[len(r.kept)-1], noun) + " idle" + rest
	}
	return evidence.Plural(r.kept[len(r.kept)-1], r.noun)
}

func (d *disconnects) doubt(b *evidence.Bundle) (diagnosis.Diagnosis, bool) {
	n := len(d.rounds) - 1
	switch {
	case d.openFiles.kept == nil || d.files.kept == nil:
		return lacking("the descriptors and temporary files of every round"), true
	case b.Has(evidence.HasStacks) && d.handlers.kept == nil:
		return lacking("the stacks of every round"), true
	case b.Has(evidence.HasDatabase) && (d.sessions.kept == nil || d.sessions.last.Sessions.InState("") > 0):
		return lacking("the states of the database sessions in every round"), true
	}
	var hungUp int
	for _, r := range d.rounds[1:] {
		if r.stream.HTTP.Outcome == evidence.HungUp {
			hungUp++
		}
	}
	if hungUp < minRounds || d.final().stream.HTTP.Outcome != evidence.HungUp {
		return undecided("Declare a stream that goes on until the client leaves, or is many megabytes long.",
			"The stream ended before the disconnect, which proves nothing (%s).", d.final().stream.Describe()), true
	}
	for _, r := range d.resources() {
		if r.kept != nil && !d.poolsRuledOut() && r.kept[n] > r.kept[n-2] && r.kept[n-2] > r.kept[1] && (d.leaks(r) || r.kept[n] > r.kept[n-1] || r.kept[n-2] == r.kept[n-3]) {
			verdict := missed("After %d rounds the service has %s more. That may be a leak, or a pool on its way to its size.", n, r.count())
			verdict.Next = fmt.Sprintf("Run %d rounds or more.", poolRounds)
			return verdict, true
		}
	}
	return diagnosis.Diagnosis{}, false
}

func (d *disconnects) resources() []resource {
	return []resource{d.handlers, d.producers, d.transactions, d.bodies, d.openFiles, d.files, d.goroutines, d.sessions, d.sockets}
}
