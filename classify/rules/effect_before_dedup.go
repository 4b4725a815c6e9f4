package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// EffectBeforeDedup shows as one stored write with several calls to the dependency.
const EffectBeforeDedup diagnosis.Cause = "side-effect-before-dedup"

var effectBeforeDedup = &Rule{
	Cause:    EffectBeforeDedup,
	Doc:      "A repeat is stored once, but its side effect happens again.",
	Repair:   "Cause the effect only after the insert has won, and forward the idempotency key.",
	Explains: symptoms(promises.EffectRepeated),
	Prove: func(p *Pass) *Finding {
		return p.narrow().Not(DuplicateWrite, "the write itself was stored once", p.Retry.Repeat.Rows)
	},
	Narrows: func(f *promises.Flaw) string {
		overlapped := f.Symptom == promises.NoSerialOrder && f.SameKey && f.Overlap.State.Rows().Same(f.Overlap.Nearest().State.Rows()) &&
			len(f.Overlap.State.Of(evidence.Called)) > len(f.Overlap.Nearest().State.Of(evidence.Called))
		return when(f.Symptom == promises.EffectRepeated || overlapped, "The rows are stored once, so only the effect escapes the check for repeats.")
	},
	Absent: Absence{evidence.Retry, "the effect happened once", func(p *Pass) shown { return p.Retry.Repeat.Effects }},
}
