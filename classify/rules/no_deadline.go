package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// NoDeadline is a broad cause, which its promise proves.
const NoDeadline = promises.NoDeadline

var noDeadline = &Rule{
	Cause:  NoDeadline,
	Doc:    "A request waits for good, as on a call that has no timeout and ignores its client.",
	Repair: "Give the call a deadline and the request's context, and answer on every error path.",
	Absent: absentInTrials(evidence.Sweep, "it let go of a call that was never answered", under(evidence.Hangs)),
}
