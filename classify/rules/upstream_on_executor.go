package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// UpstreamOnExecutor shows as shared workers that wait for a reply, with requests queued behind them.
const UpstreamOnExecutor diagnosis.Cause = "upstream-wait-on-shared-executor"

var upstreamOnExecutor = &Rule{
	Cause:    UpstreamOnExecutor,
	Doc:      "Those workers wait for a slow dependency.",
	Repair:   "Call the dependency from its own bounded executor, with a timeout.",
	Explains: symptoms(promises.HealthLate),
	Suspect:  workersDoing(stacks.RoundTrip, stacks.Querying, stacks.InputOutput),
	Prove: proveSuspect(func(p *Pass, v *facts.View, s Suspect) *Finding {
		if !v.WhileHealthWaited {
			return nil
		}
		return p.queuedBehind(v, s, "waiting for a dependency").
			Not(BlockingOnExecutor, "the workers wait for a reply, not on a timer", v.Observation).
			Not(CPUOnExecutor, "CPU time stands still", p.Starve.CPU().Still()...)
	}),
}
