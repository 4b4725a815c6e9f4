package classify

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

func isProducer(g change.Goroutine) bool {
	return !g.Serving() && (g.Activity == stacks.Sending ||
		slices.ContainsFunc(g.Frames, func(f stacks.Frame) bool { return f.Func == "io.(*pipe).write" }))
}

func holdsBody(g change.Goroutine) bool { return g.Activity == stacks.HoldingBody }

// A handler or a producer that is still there explains whatever else its stream took.
func (d *disconnects) withAllItHolds(c *claim) *claim {
	for _, r := range []resource{d.openFiles, d.files, d.transactions, d.bodies} {
		if d.leaks(r) {
			c.hence(true, "They hold %s.", r.count())
		}
	}
	return c.hence(d.refused(), "Later streams are refused.")
}

func disconnectNotNoticed(d *disconnects) *claim {
	if !d.leaks(d.handlers) {
		return nil
	}
	// Handlers of refused rounds may be parked too, but as victims.
	parked := d.handlers.set.AlsoIn(change.All(d.rounds[d.served].stacks.Stacks.Dump))
	return d.withAllItHolds(found(diagnosis.DisconnectNotNoticed, "The clients have gone, and %d of their handlers have not returned.", len(parked)).
		showing(d.handlers.last, parked).from(only(d.leaks(d.sockets), d.sockets.last)).at(parked).
		not(diagnosis.LeaseNotReleased, "the handlers never returned, so no release was skipped", d.handlers.last))
}

func producerLeftBlocked(d *disconnects) *claim {
	if !d.leaks(d.producers) {
		return nil
	}
	return d.withAllItHolds(found(diagnosis.ProducerLeftBlocked, "A disconnect leaves a goroutine blocked on a send that nobody will receive: %s so far.", d.producers.count()).
		showing(d.producers.last, d.producers.set).at(d.producers.set).
		not(diagnosis.DisconnectNotNoticed, "the handlers have returned and their sockets are closed", d.handlers.last, only(d.flat(d.sockets), d.sockets.last)))
}

// connectionNotReturned needs more than "idle in transaction", which a live holder would explain.
func connectionNotReturned(d *disconnects) *claim {
	const noHolder = "no handler is left that could hold them"
	starving, waiters := d.waitingForPool()
	switch {
	case d.leaks(d.goroutines):
		return nil
	case d.leaks(d.transactions):
		return found(diagnosis.ConnectionNotReturned, "A disconnect leaves a transaction open with nobody to end it: %s.", d.transactions.count()).
			from(d.transactions.last).showing(starving, waiters).at(waiters).
			not(diagnosis.DisconnectNotNoticed, noHolder, d.handlers.last).
			hence(d.refused(), "Later streams are refused.")
	case d.refused() && len(waiters) > 0:
		return found(diagnosis.ConnectionNotReturned, "After %s the pool has no connection to give, and nothing is using one.", evidence.Plural(d.served, "disconnect")).
			from(d.final().stream, d.sessions.last).showing(starving, waiters).at(waiters).
			not(diagnosis.DisconnectNotNoticed, noHolder, d.handlers.last)
	case d.leaks(d.sessions) && d.poolsRuledOut() && d.flat(d.openFiles) && d.served > 1:
		return found(diagnosis.ConnectionNotReturned, "Each disconnect costs a database connection: %s so far.", d.sessions.count()).
			from(d.sessions.first, d.sessions.last).
			not(diagnosis.DisconnectNotNoticed, noHolder, d.handlers.last).
			hence(d.refused(), "Later streams are refused.")
	}
	return nil
}

// waitingForPool finds a refused round whose handler was seen in a pool's acquire.
func (d *disconnects) waitingForPool() (*evidence.Observation, change.Set) {
	for _, r := range d.rounds[d.served+1:] {
		dump := r.all.Of(evidence.KindStacks).First()
		if waiters := change.All(dump.Stacks.Dump).Doing(stacks.Acquiring); len(waiters) > 0 {
			return dump, waiters
		}
	}
	return nil, nil
}

func httpConnectionLeak(d *disconnects) *claim {
	if !d.leaks(d.bodies) || d.leaks(d.goroutines) {
		return nil
	}
	return found(diagnosis.HTTPConnectionLeak, "A disconnect leaves a dependency's response body unclosed, and with it a connection: %s.", d.bodies.count()).
		showing(d.bodies.last, d.bodies.set).from(only(d.leaks(d.sockets), d.sockets.last)).
		not(diagnosis.DisconnectNotNoticed, "the goroutines left are the HTTP client's read loops, not handlers", d.bodies.last).
		hence(d.refused(), "Later streams are refused.")
}

func leaseNotReleased(d *disconnects) *claim {
	if d.openFiles.kept == nil || d.leaks(d.goroutines) {
		return nil
	}
	var c *claim
	switch {
	case d.leaks(d.openFiles):
		c = found(diagnosis.LeaseNotReleased, "The streams have ended and no goroutine of theirs is left, yet it still has %s.", d.openFiles.count()).
			from(d.openFiles.last, only(d.leaks(d.files), d.files.last))
	case d.refused() && connectionNotReturned(d) == nil && httpConnectionLeak(d) == nil:
		c = found(diagnosis.LeaseNotReleased, "The streams have ended and no goroutine of theirs is left, yet their places are still taken.")
	default:
		return nil
	}
	return c.from(only(d.refused(), d.final().stream)).
		not(diagnosis.DisconnectNotNoticed, "no handler is left", d.handlers.last).
		not(diagnosis.CleanupFailed, "the files are still open, not merely undeleted", only(d.leaks(d.openFiles), d.openFiles.last)).
		hence(d.refused(), "From round %d on, streams are refused.", d.served+1)
}

func cleanupFailed(d *disconnects) *claim {
	if !d.leaks(d.files) || !d.flat(d.openFiles) || d.refused() || d.leaks(d.goroutines) {
		return nil
	}
	return found(diagnosis.CleanupFailed, "Each stream closes its files, but they stay on the disk: %s so far.", d.files.count()).
		from(d.files.last).
		not(diagnosis.LeaseNotReleased, "descriptors do not grow, and every round was served", d.openFiles.last, d.final().stream)
}

// leakAfterDisconnect says what grew, where no rule says why.
func (d *disconnects) leakAfterDisconnect() *claim {
	c := found(diagnosis.LeakAfterDisconnect, "")
	var grown []string
	proven := d.poolsRuledOut() || d.leaks(d.openFiles) || d.leaks(d.files) || d.leaks(d.transactions)
	for _, r := range d.resources() {
		if d.leaks(r) && proven {
			grown = append(grown, r.count())
			if len(r.set) > 0 {
				c.showing(r.last, r.set).at(r.set)
			} else {
				c.from(r.first, r.last)
			}
		}
	}
	switch {
	case len(grown) > 0:
		c.Summary = "The clients have gone, and the service keeps " + strings.Join(grown, ", ") + " more than at rest."
		return c.from(only(d.refused(), d.final().stream)).hence(d.refused(), "From round %d on, streams are refused.", d.served+1)
	case d.refused():
		c.Summary = "After " + evidence.Plural(d.served, "disconnect") + " the service refuses streams, and does not recover."
		return c.from(d.rounds[d.served].stream, d.final().stream)
	}
	return nil
}
