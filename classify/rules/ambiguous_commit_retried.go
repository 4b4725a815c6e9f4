package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// AmbiguousCommitRetried shows as one request, sent once, whose write is committed twice.
const AmbiguousCommitRetried diagnosis.Cause = "ambiguous-commit-retried"

var ambiguousCommitRetried = &Rule{
	Cause:  AmbiguousCommitRetried,
	Doc:    "The service, or its driver, repeats a write whose reply was lost.",
	Repair: "Retry a write only under a key that makes a repeat harmless; otherwise report that its outcome is unknown. A driver resends no statement of a transaction.",
	Narrows: func(f *promises.Flaw) string {
		if f.Symptom != promises.StoredTwice {
			return ""
		}
		f.Rival = diagnosis.Rival{Cause: DuplicateWrite, Because: "the client had sent it only once"}
		return "The service or its driver sent the write again."
	},
	Absent: absentInTrials(evidence.Sweep, "no write whose reply was lost was stored twice", under(evidence.ReplyLost)),
}
