package measure

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
)

// Holds reads whether something is true of the observations.
func Holds(name string, holds func(evidence.Observations) bool) Measure {
	return Measure{name, func(all evidence.Observations) (string, string) { return YesNo(holds(all)), "" }}
}

// Some reads whether any observation shows something.
func Some(name string, shows func(*evidence.Observation) bool) Measure {
	return Holds(name, func(all evidence.Observations) bool { return slices.ContainsFunc(all, shows) })
}

// Is reads whether the measure has a value, under another name.
func (m Measure) Is(name, want string) Measure {
	return Measure{name, func(all evidence.Observations) (string, string) {
		got, _ := m.Take(all)
		return YesNo(got == want), got
	}}
}

// Does reads whether a listed request, left alone, succeeds and changes each table or sends each effect as often as it is named.
func Does(name, request string, changes ...string) Measure {
	return Some(name, func(o *evidence.Observation) bool {
		t := o.Trial
		if t == nil || t.Script != (evidence.Script{Request: request, Fault: evidence.Clean}) || !t.Replies[0].OK() {
			return false
		}
		missing := slices.Clone(changes)
		for _, change := range t.State {
			if i := slices.Index(missing, change.Table); i >= 0 {
				missing = slices.Delete(missing, i, i+1)
			}
		}
		return len(missing) == 0
	})
}
