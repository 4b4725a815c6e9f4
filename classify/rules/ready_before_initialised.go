package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// ReadyBeforeInitialised shows as failures that follow a passed readiness check.
const ReadyBeforeInitialised diagnosis.Cause = "ready-before-initialised"

var readyBeforeInitialised = &Rule{
	Cause:    ReadyBeforeInitialised,
	Doc:      "An instance reports ready before it can serve.",
	Repair:   "Report ready only after the start-up tasks have finished.",
	Explains: symptoms(promises.NewInstanceFails),
	Prove: func(p *Pass) *Finding {
		r := p.Rollout
		failed, ready := r.Arriving.Failed(), r.Checks.Succeeded().Last()
		if ready == nil {
			return nil
		}
		return p.found("The new instance said that it was ready, and then failed %s.", evidence.Plural(len(failed), "request")).From(ready, failed.First()).
			Not(ListenerClosedEarly, "these failures are the new instance's, before any signal", failed.First(), r.Signal)
	},
	Absent: Absence{evidence.Rollout, "the new instance served its first request", func(p *Pass) shown { return shown{p.Rollout.Arriving.First()} }},
}
