package exercise

import (
	"cmp"
	"fmt"
	"slices"
)

// Tick is what one citation earned or cost, and why.
type Tick struct {
	ID      string   `json:"id"`
	Points  int      `json:"points"`
	Reasons []string `json:"reasons"`
}

// ticks are in the order of their observations.
type ticks []Tick

func newTicks(cited []string) ticks {
	all := make(ticks, len(cited))
	for i, id := range cited {
		all[i].ID = id
	}
	slices.SortFunc(all, func(a, b Tick) int { return cmp.Or(len(a.ID)-len(b.ID), cmp.Compare(a.ID, b.ID)) })
	return all
}

func (all ticks) ids() (ids []string) {
	for _, t := range all {
		ids = append(ids, t.ID)
	}
	return ids
}

func (all ticks) add(id string, points int, format string, args ...any) {
	t := &all[slices.IndexFunc(all, func(t Tick) bool { return t.ID == id })]
	t.Points, t.Reasons = t.Points+points, distinct(append(t.Reasons, fmt.Sprintf(format, args...)))
}

// proves credits a citation with a point of the proof.
func (all ticks) proves(id string, points int, p Point) {
	if id == p.ID {
		all.add(id, points, "Part of the proof: %s.", p.Says)
	} else {
		all.add(id, points, "Part of the proof, as it shows the same fact as %s: %s.", p.ID, p.Says)
	}
}

// explainRest gives a reason to each tick that has earned nothing.
func (all ticks) explainRest(s Solution) {
	for i, t := range all {
		if t.Reasons == nil {
			all[i].Reasons = []string{cmp.Or(s.bearing(t.ID), "It does not bear on the answer.")}
		}
	}
}

// bearing says how an observation that earns nothing bears on the answer. It is empty for a stray.
func (s Solution) bearing(id string) string {
	if slices.Contains(s.Baselines, id) {
		return "It is a baseline to compare with, and no stray."
	}
	for _, p := range s.Proof {
		if p.ID == id || slices.Contains(p.Alike, id) {
			return fmt.Sprintf("It shows a fact that another of your citations shows too: %s.", p.Says)
		}
	}
	for _, r := range slices.Concat(s.Rivals, s.Unrelated) {
		if slices.Contains(r.Evidence, id) {
			return fmt.Sprintf("It rules out %s, which adds no points here: %s.", r.Cause, r.Because)
		}
	}
	if slices.Contains(s.Context, id) {
		return "It is fair context, but does not decide the matter."
	}
	return ""
}
