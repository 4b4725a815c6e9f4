package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// PartialWrite is a broad cause, which its promise proves.
const PartialWrite = promises.PartialWrite

var partialWrite = &Rule{
	Cause:  PartialWrite,
	Doc:    "A write that is cut short leaves part of its work behind.",
	Repair: "Write all of it in one transaction, or let a retry complete what is missing.",
	Absent: absentInTrials(evidence.Sweep, "every trial that failed left all or nothing", failedAt(false)),
}
