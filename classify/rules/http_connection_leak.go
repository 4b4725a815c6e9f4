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
			return nil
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
