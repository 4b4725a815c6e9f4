package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
)

// EffectLost is a broad cause, which its promise proves.
const EffectLost = promises.EffectLost

var effectLost = &Rule{
	Cause:  EffectLost,
	Doc:    "A write is acknowledged and stored, and its side effect never happens.",
	Repair: "Store the effect with the write, in one transaction, and send it from there until it succeeds.",
}
