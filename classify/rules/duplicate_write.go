package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// DuplicateWrite shows when a write is repeated after its success.
const DuplicateWrite = promises.DuplicateWrite

var duplicateWrite = &Rule{
	Cause:    DuplicateWrite,
	Doc:      "Any repeat of a write is stored again.",
	Repair:   "Make the key UNIQUE, insert with ON CONFLICT DO NOTHING, and return the first result again.",
	Explains: symptoms(promises.StoredAgain, promises.RetryStored),
	Prove: func(p *Pass) *Finding {
		r, f := p.Retry, p.narrow()
		if p.breach(promises.StoredAgain) == nil {
			return f
		}
		// What a plain repeat duplicates, an overlap does too. Rows that only an overlap duplicates are another fault.
		if r.Duplicated(r.Repeat) || !r.Duplicated(r.Race) && !r.Duplicated(r.Held) {
			p.ties(promises.OverlapStored)
		}
		if r.Duplicated(r.Repeat) && r.Duplicated(r.Held) {
			f = p.found("A write that timed out still committed, and its retry was stored again. %s", f.Summary).From(r.Held.Requests.First(), r.Held.Rows).Cite(f.Evidence...)
		}
		return f.Not(CheckThenInsert, "it duplicates with no overlap: the first write had finished", r.Once.Rows, r.Repeat.Rows).
			Hence(len(r.Repeat.Effects) > 1 && r.Duplicated(r.Repeat), "The effect happened once for each duplicate.")
	},
	Absent: Absence{evidence.Retry, "a write repeated after its success added nothing", func(p *Pass) shown { return shown{p.Retry.Repeat.Rows} }},
}
