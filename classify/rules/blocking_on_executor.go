package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// BlockingOnExecutor shows as shared workers that are asleep, with requests queued behind them.
const BlockingOnExecutor diagnosis.Cause = "blocking-on-shared-executor"

var blockingOnExecutor = &Rule{
	Cause:    BlockingOnExecutor,
	Doc:      "Slow work sleeps on the workers that health needs.",
	Repair:   "Give the slow work its own bounded executor, and refuse with 503 when that is full.",
	Explains: symptoms(promises.HealthLate),
	Suspect:  workersDoing(stacks.Sleeping, stacks.Receiving, stacks.Joining, stacks.Unknown),
	Prove: proveSuspect(func(p *Pass, v *facts.View, s Suspect) *Finding {
		doing, still := "asleep", p.Starve.CPU().Still()
		if len(s.Holders.Doing(stacks.Sleeping)) == 0 {
			// They were on a timer if the wait ended by itself, with no helper computing meanwhile.
			helpersCompute := still == nil && len(v.Busy.Doing(stacks.Computing)) > 0 && len(v.BusyBefore.Doing(stacks.Computing)) > 0
			if doing = "parked on a timer or channel"; helpersCompute || !p.Starve.After.Succeeded() {
				return nil
			}
		}
		if !v.WhileHealthWaited {
			return nil
		}
		notComputing := "the workers are not runnable"
		if still != nil {
			notComputing += ", and CPU time stands still"
		}
		return p.queuedBehind(v, s, doing).
			Not(CPUOnExecutor, notComputing, append(still, v.Observation)...).
			Not(UpstreamOnExecutor, "no worker is in a round trip or a query", v.Observation).
			Not(LockHeldAcrossWait, "health is queued, not waiting on a mutex", v.Observation)
	}),
	Absent: Absence{evidence.Starve, "health did not wait for the slow requests", func(p *Pass) shown { return shown{p.Starve.Health} }},
}
