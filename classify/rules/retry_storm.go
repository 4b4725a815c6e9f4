package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// RetryStorm is a broad cause, which its promise proves.
const RetryStorm = promises.RetryStorm

var retryStorm = &Rule{
	Cause:  RetryStorm,
	Doc:    "A failing dependency is called in a tight loop.",
	Repair: "Allow a few tries, and pause longer after each.",
	Absent: absentInTrials(evidence.Sweep, "a failing dependency was not hammered", under(evidence.StaysDown)),
}
