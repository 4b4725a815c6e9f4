package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// LeaseNotReleased shows as open files or taken places, with no task left that could be using them.
const LeaseNotReleased diagnosis.Cause = "lease-not-released"

var leaseNotReleased = &Rule{
	Cause:    LeaseNotReleased,
	Doc:      "The handler ends, but its permit and open file are kept.",
	Repair:   "Release the permit and the file exactly once on every way out of the handler.",
	Explains: symptoms(promises.KeptOpenFiles, promises.Refuses),
	Prove: func(p *Pass) *Finding {
		u := p.Usage
		if u.OpenFiles.Kept == nil || !u.NoHolderLeft() {
			return nil
		}
		f := p.found("The %ss' handlers have returned, yet their places are still taken.", u.Taker)
		if u.OpenFiles.Grows {
			f = p.found("The %ss' handlers have returned, yet it still has %s.", u.Taker, u.OpenFiles).From(u.OpenFiles.Last, u.Files.Last.If(u.Files.Grows))
		}
		if u.Refused() {
			// So few requests do not tell these from a pool that is filling.
			p.ties(promises.KeptSockets)
			p.ties(promises.KeptSessions)
		}
		return f.From(u.Final().Request.If(u.Refused())).
			Not(DisconnectNotNoticed, "no handler is left", u.Handlers.Last).
			Not(CleanupFailed, "the files are still open, not merely undeleted", u.OpenFiles.Last.If(u.OpenFiles.Grows && !u.ClosedFiles.Grows)).
			Hence(u.Refused(), "After %s, %ss are refused.", u.Load(), u.Taker).Timed(!u.OpenFiles.Grows)
	},
	Absent: Absence{evidence.Cancel, "descriptors do not grow, and no round is refused for long", func(p *Pass) shown { return shown{p.Usage.Final().Descriptors, p.Usage.Final().Request} }},
}
