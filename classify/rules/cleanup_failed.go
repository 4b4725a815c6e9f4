package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// CleanupFailed shows as files on the disk that nothing has open.
const CleanupFailed diagnosis.Cause = "cleanup-failed"

var cleanupFailed = &Rule{
	Cause:    CleanupFailed,
	Doc:      "Temporary files are closed, but not deleted.",
	Repair:   "Check the delete's error, keep the path and the reason, and try again.",
	Explains: symptoms(promises.KeptClosedFiles),
	Prove: func(p *Pass) *Finding {
		c := p.Cancel
		if c.Handlers.Kept == nil {
			return nil
		}
		return p.found("Each stream closes its files, but they stay on the disk: %s so far.", c.ClosedFiles).From(c.ClosedFiles.Last).
			Not(LeaseNotReleased, "these files are not open", c.OpenFiles.Last, c.Final().Stream.If(!c.Refused()))
	},
	Absent: Absence{evidence.Cancel, "temporary files do not grow", func(p *Pass) shown { return shown{p.Cancel.Final().Files} }},
}
