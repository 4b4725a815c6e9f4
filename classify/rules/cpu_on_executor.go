package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// CPUOnExecutor needs CPU time as well as stacks, since unrelated tasks are runnable too.
const CPUOnExecutor diagnosis.Cause = "cpu-on-shared-executor"

var cpuOnExecutor = &Rule{
	Cause:    CPUOnExecutor,
	Doc:      "Slow work computes on the workers that health needs.",
	Repair:   "Give the computation its own bounded executor, so that health never queues behind it.",
	Explains: symptoms(promises.HealthLate),
	Suspect:  workersDoing(stacks.Computing),
	Prove: proveSuspect(func(p *Pass, v *facts.View, s Suspect) *Finding {
		cpu := p.Starve.CPU()
		if s.Holders = v.StillComputing(s.Holders); len(s.Holders) == 0 || !v.WhileHealthWaited || cpu.Samples == nil {
			return nil
		}
		if !cpu.Rises() {
			p.Doubt = facts.Missed("The workers are runnable, but the machine gave them too little CPU time to prove that they compute.")
			return nil
		}
		return p.queuedBehind(v, s, "computing").From(cpu.Samples...).
			Not(BlockingOnExecutor, "the workers are runnable, and used "+cpu.Used.String()+" of CPU in "+cpu.Span.String(), append(cpu.Samples, v.Observation)...).
			Not(LockHeldAcrossWait, "health is queued, not waiting on a mutex", v.Observation)
	}),
}
