package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
)

// Stuck is only ever a suspect: a few tasks of high rank that no other rule explains.
const Stuck diagnosis.Cause = "stuck"

var stuck = &Rule{
	Cause: Stuck,
	Doc:   "A few tasks have been long in a wait that should be brief.",
	Signs: "A request, a send, a query, a call to a dependency or a Close has waited for minutes, or has not moved between dumps. " +
		"Age alone does not count against a stream or an idle loop. If it waits for other tasks, the suspect is the last in that chain.",
	Repair:   "Give the wait a deadline, or a way out when its context ends, and find why the other side never answered.",
	Fallback: true,
	Suspect:  func(s *facts.Stacks) []Suspect { return notable(s, false) },
}
