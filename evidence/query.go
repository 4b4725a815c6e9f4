package evidence

import (
	"cmp"
	"slices"
)

// Observations is a selection in bundle order. Its filters chain.
type Observations []*Observation

// Where keeps the observations for which keep holds.
func (all Observations) Where(keep func(*Observation) bool) Observations {
	var kept Observations
	for _, o := range all {
		if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// Of keeps the given kinds.
func (all Observations) Of(kinds ...Kind) Observations {
	return all.Where(func(o *Observation) bool { return slices.Contains(kinds, o.Kind()) })
}

// In keeps the given steps.
func (all Observations) In(steps ...Step) Observations {
	return all.Where(func(o *Observation) bool { return slices.Contains(steps, o.Step) })
}

// Round keeps one round.
func (all Observations) Round(n int) Observations {
	return all.Where(func(o *Observation) bool { return o.Round == n })
}

// Rounds splits the observations by step and round, in order of first appearance.
func (all Observations) Rounds() (rounds []Observations) {
	index := map[stepRound]int{}
	for _, o := range all {
		key := stepRound{o.Step, o.Round}
		if _, seen := index[key]; !seen {
			index[key], rounds = len(rounds), append(rounds, nil)
		}
		rounds[index[key]] = append(rounds[index[key]], o)
	}
	return rounds
}

// On keeps what concerns one instance.
func (all Observations) On(instance int) Observations {
	return all.Where(func(o *Observation) bool { return o.Instance == instance })
}

// Requests keeps the exchanges of the given roles.
func (all Observations) Requests(roles ...Role) Observations {
	return all.Where(func(o *Observation) bool { return o.HTTP != nil && slices.Contains(roles, o.HTTP.Role) })
}

// Events keeps one action of the driver.
func (all Observations) Events(action Action) Observations {
	return all.Where(func(o *Observation) bool { return o.Event != nil && o.Event.Action == action })
}

// Key keeps the exchanges, row counts, calls and events that concern one key.
func (all Observations) Key(n int) Observations {
	return all.Where(func(o *Observation) bool {
		return o.HTTP != nil && o.HTTP.Key == n || o.Rows != nil && o.Rows.Key == n || o.Call != nil && o.Call.Key == n || o.Event != nil && n > 0 && o.Event.Key == n
	})
}

// Between keeps what lies wholly within a span of time.
func (all Observations) Between(from, to Millis) Observations {
	return all.Where(func(o *Observation) bool { return o.At >= from && o.End <= to })
}

// First is nil for an empty selection.
func (all Observations) First() *Observation {
	if len(all) == 0 {
		return nil
	}
	return all[0]
}

// Last is nil for an empty selection.
func (all Observations) Last() *Observation {
	if len(all) == 0 {
		return nil
	}
	return all[len(all)-1]
}

// ByID is nil for an unknown id.
func (all Observations) ByID(id string) *Observation {
	return all.Where(func(o *Observation) bool { return o.ID == id }).First()
}

// Succeeded keeps the exchanges that got a whole reply of success.
func (all Observations) Succeeded() Observations { return all.Where((*Observation).Succeeded) }

// Failed keeps the other exchanges.
func (all Observations) Failed() Observations {
	return all.Where(func(o *Observation) bool { return o.HTTP != nil && !o.Succeeded() })
}

// Worst is the first exchange that failed, or else the slowest.
func (all Observations) Worst() *Observation {
	if len(all) == 0 {
		return nil
	}
	return cmp.Or(all.Failed().First(), slices.MaxFunc(all, func(a, b *Observation) int { return cmp.Compare(a.Took(), b.Took()) }))
}

// Succeeded reports whether the observation is an exchange that got a whole reply of success.
func (o *Observation) Succeeded() bool { return o != nil && o.HTTP != nil && o.HTTP.OK() }

// If passes an observation on only if it shows what it is cited for.
func (o *Observation) If(shows bool) *Observation {
	if shows {
		return o
	}
	return nil
}
