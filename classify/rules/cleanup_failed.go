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
		u := p.Usage
		if u.Handlers.Kept == nil {
			return nil
		}
		return p.found("Each %s closes its files, but they stay on the disk: %s so far.", u.Taker, u.ClosedFiles).From(u.ClosedFiles.Last).
			Not(LeaseNotReleased, "these files are not open", u.OpenFiles.Last, u.Final().Request.If(!u.Refused()))
	},
	Absent: Absence{evidence.Cancel, "temporary files do not grow", func(p *Pass) shown { return shown{p.Usage.Final().Files} }},
}
