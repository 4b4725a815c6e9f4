package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// DatabaseDeadlock needs the server's own word for it, and a client that got the error.
const DatabaseDeadlock diagnosis.Cause = "database-deadlock"

var databaseDeadlock = &Rule{
	Cause:  DatabaseDeadlock,
	Doc:    "Two requests lock the same rows in opposite orders.",
	Repair: "Lock rows in one order everywhere, such as by id, and retry a transaction that the server ends.",
	Narrows: func(f *promises.Flaw) string {
		if f.Symptom != promises.Deadlocked {
			return ""
		}
		f.Rival = diagnosis.Rival{Cause: LostUpdate, Because: "a request failed; neither overwrote the other"}
		return "Each held a lock that the other wanted."
	},
	Absent: absentInTrials(evidence.Race, "no deadlock reached a client", under(evidence.Hold)),
}
