package rules

import (
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

func when(holds bool, because string) string {
	if holds {
		return because
	}
	return ""
}

// absentInTrials rules a cause out by the last of the trials that would have shown it.
func absentInTrials(probe evidence.Probe, because string, shows func(*facts.Outcome) bool) Absence {
	return Absence{probe, because, func(p *Pass) shown { return shown{p.Search.Where(shows).Last()} }}
}

func under(fault evidence.Fault) func(*facts.Outcome) bool {
	return func(o *facts.Outcome) bool { return o.Fault == fault }
}

func failedAt(call bool) func(*facts.Outcome) bool {
	return func(o *facts.Outcome) bool {
		at := o.StruckPoint()
		return o.Fault == evidence.Fails && at != nil && at.Call == call
	}
}

func retried(o *facts.Outcome) bool { return o.Retry != nil }
