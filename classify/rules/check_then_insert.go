package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// CheckThenInsert is what is left of duplicates under overlap once a plain repeat has added nothing.
const CheckThenInsert diagnosis.Cause = "check-then-insert-race"

var checkThenInsert = &Rule{
	Cause:    CheckThenInsert,
	Doc:      "Only repeats that overlap are stored twice.",
	Repair:   "Let a UNIQUE constraint decide; a look before the insert cannot see another attempt in flight.",
	Explains: symptoms(promises.OverlapStored),
	Prove: func(p *Pass) *Finding {
		return p.narrow().Not(DuplicateWrite, "a write repeated after its success added no row", p.Retry.Repeat.Rows)
	},
	Narrows: func(f *promises.Flaw) string {
		return when(f.Symptom == promises.NoSerialOrder && f.AddedTwice(), "Each looked before the other had inserted, and both inserted.")
	},
	Absent: Absence{evidence.Retry, "attempts that overlapped were stored once", func(p *Pass) shown { return shown{p.Retry.Race.Waiting, p.Retry.Race.Rows} }},
}
