package rules

import (
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// LostUpdate shows as a row that two requests wrote, with the work of only one in it.
const LostUpdate diagnosis.Cause = "lost-update"

var lostUpdate = &Rule{
	Cause:  LostUpdate,
	Doc:    "A request reads a row, changes it and writes it back, over what another wrote in between.",
	Repair: "Update the row in place, lock it when it is read, or check a version in the update.",
	Narrows: func(f *promises.Flaw) string {
		if f.Symptom != promises.NoSerialOrder {
			return ""
		}
		table, found := f.Overwritten()
		if !found {
			return ""
		}
		// The request that wrote later did so from a stale read. Its further writes to the table are mostly of other rows.
		f.At = nil
		for i, p := range f.Points {
			if slices.Contains(p.Writes, table) && (f.At == nil || f.At.Second != p.Second) {
				if f.At, f.Blamed = &f.Points[i], f.Request; p.Second {
					f.Blamed = f.Other
				}
			}
		}
		f.Rival = diagnosis.Rival{Cause: WriteSkew, Because: "both wrote the same row"}
		return "Both wrote the same row of " + table + ", and one write undid the other."
	},
	Absent: absentInTrials(evidence.Race, "no write undid another", under(evidence.Hold)),
}
