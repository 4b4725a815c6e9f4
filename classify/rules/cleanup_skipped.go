package rules

import (
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// CleanupSkipped shows as files that remain after a stop that nothing cut short.
const CleanupSkipped = promises.CleanupSkipped

var cleanupSkipped = &Rule{
	Cause:    CleanupSkipped,
	Doc:      "It exits by itself, with part of its cleanup undone.",
	Repair:   "Run every stop hook, keep each failure, and let none end the chain.",
	Explains: symptoms(promises.FilesLeft),
	Prove: func(p *Pass) *Finding {
		s := p.Stop
		return p.narrow().
			Not(DrainNeverEnds, "it ended by itself, so it could have cleaned up", s.Exit).
			Not(AcceptedWorkLost, "job one was stored", s.RowsOne.If(facts.Stored(s.RowsOne)))
	},
	Absent: Absence{evidence.Stop, "its files are gone", func(p *Pass) shown { return shown{p.Stop.FilesAfter} }},
}
