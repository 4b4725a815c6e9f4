package classify

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

const minRounds = 3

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
	case d.rateLimited():
		return undecided("Lift the rate limit for the check, or raise stream.settle past it.",
			"Later rounds got 429 and were told to wait %d s, with nothing kept. That may be a rate limit, or places that are never given back.", d.final().stream.HTTP.RetryAfter)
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
	if doubt := d.doubt(b); doubt != nil {
		return *doubt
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
	d.transactions = d.trackSessions("session", "idle in transaction")
	d.transactions.state = " idle in transaction"
	d.sessions = d.trackSessions("database session", "")
	d.openFiles = d.trackDescriptors("file", evidence.FileDescriptor, evidence.PipeDescriptor, evidence.OtherDescriptor)
	d.openFiles.state = " open"
	d.sockets = d.trackDescriptors("socket", evidence.SocketDescriptor)
	d.files = track(d, "temporary file", func(r round) *evidence.Observation { return r.files },
		func(o *evidence.Observation) []string { return o.Files.Names })
	for _, r := range []*resource{&d.handlers, &d.producers, &d.bodies, &d.transactions} {
		r.unpooled = true
	}
	return d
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
	if r.unpooled && d.poolsRuledOut() && r.kept[n] > r.kept[n/2] && r.kept[n/2] > r.kept[1] {
		return true // it comes with only some disconnects, but does not stop coming
	}
	stride := max(1, n/8)
	return r.kept[n] > r.kept[n-stride] && r.kept[n-stride] > r.kept[n-2*stride] && r.kept[n-2*stride] > r.kept[n-3*stride]
}

// poolsRuledOut reports whether growth that a pool could explain has gone on too long for that.
func (d *disconnects) poolsRuledOut() bool { return d.refused() || len(d.rounds) > evidence.PoolRounds }

// flat reports whether a resource was seen, and does not leak.
func (d *disconnects) flat(r resource) bool { return r.kept != nil && !d.leaks(r) }

// rateLimited reports a refusal that says it will end later than the probe did, with nothing kept to explain it.
func (d *disconnects) rateLimited() bool {
	if !d.refused() || slices.ContainsFunc(d.resources(), d.leaks) {
		return false
	}
	first, last := d.rounds[d.served+1].all.Requests(evidence.RoleStream).First(), d.final().stream
	return last.HTTP.Status == 429 && evidence.Millis(first.HTTP.RetryAfter)*1000 > last.At-first.End
}

// mayLeak reports growth that a few rounds cannot judge: it is steady but a pool
// could explain it, or it comes only with some disconnects.
func (d *disconnects) mayLeak(r resource) bool {
	n := len(r.kept) - 1
	switch {
	case n < 0 || d.poolsRuledOut():
		return false
	case r.unpooled:
		return r.kept[n] > r.kept[1]
	}
	grewEarlyAndLate := r.kept[n-2] > r.kept[1] && r.kept[n] > r.kept[n-2]
	filledUp := r.kept[n] == r.kept[n-1] && r.kept[n-2] > r.kept[n-3]
	return grewEarlyAndLate && !filledUp
}

func (d *disconnects) doubt(b *evidence.Bundle) *diagnosis.Diagnosis {
	n := len(d.rounds) - 1
	switch {
	case d.openFiles.kept == nil || d.files.kept == nil:
		return new(lacking("the descriptors and temporary files of every round"))
	case b.Has(evidence.HasStacks) && d.handlers.kept == nil:
		return new(lacking("the stacks of every round"))
	case b.Has(evidence.HasDatabase) && (d.sessions.kept == nil || d.sessions.last.Sessions.InState("") > 0):
		return new(lacking("the states of the database sessions in every round"))
	}
	var hungUp int
	for _, r := range d.rounds[1:] {
		if r.stream.HTTP.Outcome == evidence.HungUp {
			hungUp++
		}
	}
	if hungUp < minRounds || d.final().stream.HTTP.Outcome != evidence.HungUp {
		return new(undecided("Declare a stream that goes on until the client leaves, or is many megabytes long.",
			"The stream ended before the disconnect, which proves nothing (%s).", d.final().stream.Describe()))
	}
	for _, r := range d.resources() {
		if d.mayLeak(r) {
			verdict := missed("After %d rounds the service has %s more. That may be a leak, or a pool on its way to its size.", n, r.count())
			verdict.Next = fmt.Sprintf("Run %d rounds or more.", evidence.PoolRounds)
			return new(verdict)
		}
	}
	return nil
}

func (d *disconnects) resources() []resource {
	return []resource{d.handlers, d.producers, d.transactions, d.bodies, d.openFiles, d.files, d.goroutines, d.sessions, d.sockets}
}
