package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// AcknowledgedWriteLost is a broad cause, which its promise proves.
const AcknowledgedWriteLost = promises.AcknowledgedWriteLost

var acknowledgedWriteLost = &Rule{
	Cause:  AcknowledgedWriteLost,
	Doc:    "A write gets a 2xx, and is never stored.",
	Repair: "Answer only after the commit, by its result, and mark a key as used in the transaction that stores the write.",
	Absent: absentInTrials(evidence.Sweep, "every success left what a clean run leaves", failedAt(false)),
}
