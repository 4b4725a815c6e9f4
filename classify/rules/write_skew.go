package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// WriteSkew shows as two requests that each did all their work, on different rows, where any order has the second do less.
const WriteSkew diagnosis.Cause = "write-skew"

var writeSkew = &Rule{
	Cause:  WriteSkew,
	Doc:    "Two requests each check a rule, and then change different rows so that together they break it.",
	Repair: "Run both as SERIALIZABLE with a retry, or lock what the rule reads.",
	Narrows: func(f *promises.Flaw) string {
		if f.Symptom != promises.NoSerialOrder || !f.Overlap.Disjoint() {
			return ""
		}
		f.Rival = diagnosis.Rival{Cause: LostUpdate, Because: "they wrote different rows, and both writes are there"}
		return "Each did what it does alone, as if the other were not there."
	},
	Absent: absentInTrials(evidence.Race, "requests that both read before either wrote ended as an order does", under(evidence.BothRead)),
}
