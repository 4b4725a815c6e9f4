package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// KeyReuseSwallowed shows as a 2xx for a changed body, with the rows as they were.
const KeyReuseSwallowed diagnosis.Cause = "key-reuse-swallowed"

var keyReuseSwallowed = &Rule{
	Cause:    KeyReuseSwallowed,
	Doc:      "Another body under a used key is accepted and dropped.",
	Repair:   "On a conflict, compare the payload with the stored one and answer 422 when they differ.",
	Explains: symptoms(promises.ChangeDropped),
	Prove: func(p *Pass) *Finding {
		return p.narrow().Not(DuplicateWrite, "no row was added", p.Retry.Changed.Rows)
	},
	Absent: Absence{evidence.Retry, "another body under a used key was not silently dropped", func(p *Pass) shown { return shown{p.Retry.Changed.Requests.First()} }},
}
