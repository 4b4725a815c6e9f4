package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// RetryRefused is a broad cause, which its promise proves.
const RetryRefused = promises.RetryRefused

var retryRefused = &Rule{
	Cause:  RetryRefused,
	Doc:    "A retry keeps failing, so its client never gets an answer.",
	Repair: "Claim the key in the transaction that stores the write, and answer a repeat with the first result.",
	Absent: absentInTrials(evidence.Sweep, "no retry was refused for good", retried),
}
