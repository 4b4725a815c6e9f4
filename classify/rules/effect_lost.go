package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// EffectLost is a broad cause, which its promise proves.
const EffectLost = promises.EffectLost

var effectLost = &Rule{
	Cause:  EffectLost,
	Doc:    "A write is acknowledged and stored, and its side effect never happens.",
	Repair: "Store the effect with the write, in one transaction, and send it from there until it succeeds.",
	Absent: absentInTrials(evidence.Sweep, "every write that was stored had its effect", failedAt(true)),
}
