package rules

import (
	"fmt"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// HTTPConnectionLeak shows as client connections whose response nobody reads or closes.
const HTTPConnectionLeak diagnosis.Cause = "http-connection-leak"

var httpConnectionLeak = &Rule{
	Cause:    HTTPConnectionLeak,
	Doc:      "A dependency's response is never closed.",
	Repair:   "Defer Body.Close as soon as the response arrives, and pass the request's context.",
	Explains: symptoms(promises.KeptBodies),
	Suspect: func(s *facts.Stacks) []Suspect {
		loops := s.Unexplained.Doing(stacks.HoldingBody).LargestFirst()
		unread := loops.Count() - s.Tasks.With(stacks.ReadsBody).Where(facts.Busy).Count()
		if unread < 1 || unread < several && !s.Stuck(loops...) {
			return suspectIdleConnections(s)
		}
		return []Suspect{{
			At: loops[0].Site(), Role: diagnosis.Leaked, Waiters: loops, Weight: likely, Check: checkGrowth,
			Why: fmt.Sprintf("Nobody is reading the response body on %s%s. Stacks do not show the caller: look for a missing Body.Close.",
				evidence.Plural(unread, "client connection"), s.Lasting(loops...)),
		}}
	},
	Prove: func(p *Pass) *Finding {
		u := p.Usage
		if !u.NoHolderLeft() {
			return nil
		}
		p.ties(promises.KeptSockets)
		return p.found("A %s leaves a dependency's response body unclosed, and with it a connection: %s.", u.Unit, u.Bodies).
			Showing(u.Bodies.Last, u.Bodies.Tasks).From(u.Sockets.Last.If(u.Sockets.Grows)).
			Not(DisconnectNotNoticed, "the goroutines left are the HTTP client's read loops, not handlers", u.Bodies.Last).
			Hence(!u.TurnedAway() && p.ties(promises.Refuses), "Later %ss are refused.", u.Taker)
	},
}

// suspectIdleConnections is for pooled connections that only ever grow in number, or that are nearly all there is.
func suspectIdleConnections(s *facts.Stacks) []Suspect {
	const tasksEach, manyIdle = 2, 50
	loops := s.Unexplained.With(stacks.KeepsConnection).LargestFirst()
	idle := loops.Count()/tasksEach - s.Tasks.Doing(stacks.RoundTrip).Count()
	counts, gain := s.Growth(loops...)
	grows := gain >= tasksEach*many && idle >= 2*many && s.Accumulates(loops, counts)
	if !grows && (idle < manyIdle || 4*tasksEach*idle < 3*s.Tasks.Count()) {
		return nil
	}
	return []Suspect{{
		At: loops[0].Site(), Role: diagnosis.Leaked, Waiters: loops, Weight: possible, Check: checkGrowth,
		Why: fmt.Sprintf("HTTP clients keep %s%s. Stacks do not show whose: look for a Transport that is made for each call, or has no IdleConnTimeout.",
			evidence.Plural(idle, "idle connection"), s.Lasting(loops...)),
	}}
}
