package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// LivenessTiedToUpstream shows as health that fails while traffic succeeds.
const LivenessTiedToUpstream diagnosis.Cause = "liveness-tied-to-dependency"

var livenessTiedToUpstream = &Rule{
	Cause:    LivenessTiedToUpstream,
	Doc:      "Health fails because an optional dependency does.",
	Repair:   "Let liveness speak of the process alone, and degrade when the dependency is down.",
	Explains: symptoms(promises.HealthFailsOutage),
	Prove: func(p *Pass) *Finding {
		return p.narrow().Not(ReadyBeforeInitialised, "traffic succeeds, so the instance is fit to serve", p.Rollout.Outage.Requests(evidence.RoleTraffic).Last())
	},
	Absent: Absence{evidence.Rollout, "liveness held while the dependency was down", func(p *Pass) shown { return shown{p.Rollout.Outage.Requests(evidence.RoleHealth).Last()} }},
}
