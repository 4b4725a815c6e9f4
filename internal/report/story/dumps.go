package story

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// Total says how many tasks there are, and how that has changed.
func Total(a diagnosis.Analysis) string {
	total := evidence.Plural(a.Tasks, a.Runtime.Noun())
	if len(a.Totals) > 1 {
		total += fmt.Sprintf(" in the last of %d dumps (%s, %+d)", a.Compared, evidence.Series(a.Totals), a.Tasks-a.Totals[0])
	}
	return total
}

// Group is a group of tasks, in words.
type Group struct {
	diagnosis.Group
	// Tags are its role, and what it is the extreme of.
	Tags []string
	Says string
}

// Groups picks the first few of an analysis, and with them always the largest, the oldest and the one that grew most.
func Groups(a diagnosis.Analysis, first int) (shown []Group) {
	tags := map[int][]string{}
	for _, extreme := range []struct {
		tag     string
		measure func(*diagnosis.Group) int
	}{
		{"largest", func(g *diagnosis.Group) int { return g.Count - 1 }},
		{"oldest", func(g *diagnosis.Group) int { return g.Minutes }},
		{"grew most", func(g *diagnosis.Group) int { return g.Count - append(slices.Clip(g.Grew), g.Count)[0] - 1 }},
	} {
		best, most := -1, 0
		for i := range a.Groups {
			if n := extreme.measure(&a.Groups[i]); n > most {
				best, most = i, n
			}
		}
		tags[best] = append(tags[best], extreme.tag)
	}
	for i, g := range a.Groups {
		if i < first || tags[i] != nil {
			role := slices.DeleteFunc([]string{string(g.Role)}, func(role string) bool { return role == "" })
			shown = append(shown, Group{g, append(role, tags[i]...), says(g)})
		}
	}
	return shown
}

func says(g diagnosis.Group) string {
	words := g.Activity
	if g.SetAside == "idle" {
		words = "idle, " + words
	}
	if g.Call != nil {
		words += " in " + g.Call.Qualified()
	}
	if g.Caller != nil {
		words += ", under " + g.Caller.Name()
	}
	if g.Minutes > 0 {
		words += ", for up to " + evidence.Plural(g.Minutes, "minute")
	}
	if g.Grew != nil {
		words += "; grew " + evidence.Series(g.Grew)
	}
	if g.Unmoved > 0 {
		words += fmt.Sprintf("; %d never moved", g.Unmoved)
	}
	if g.TaskName != "" {
		words += fmt.Sprintf("; named like %q", g.TaskName)
	}
	if g.CreatedBy != nil {
		words += "; started by " + g.CreatedBy.Name()
	}
	return words
}
