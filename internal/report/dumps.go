package report

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/internal/report/story"
)

// These keep the page of a huge dump to a few megabytes.
const (
	maxDumpGroups = 300
	maxStacks     = 5
)

// dumpsView is what the page shows of bare dumps.
type dumpsView struct {
	diagnosis.Analysis
	Total string
	Shown []dumpGroup
	// Omitted counts the groups that are not shown.
	Omitted int
}

// dumpGroup is one line of the program, with the first few of the stacks that pass through it.
type dumpGroup struct {
	story.Group
	Stacks  []Group
	Omitted int
}

// DumpsPage renders the analysis of bare dumps.
func DumpsPage(a diagnosis.Analysis) ([]byte, error) {
	v := dumpsView{Analysis: a, Total: story.Total(a)}
	for _, g := range story.Groups(a, maxDumpGroups) {
		shown := dumpGroup{Group: g, Omitted: max(0, len(g.Tasks)-maxStacks)}
		for _, tasks := range g.Tasks[:len(g.Tasks)-shown.Omitted] {
			shown.Stacks = append(shown.Stacks, changedGroup{Group: tasks, now: tasks.Count}.view(false))
		}
		v.Shown = append(v.Shown, shown)
	}
	v.Omitted = len(a.Groups) - len(v.Shown)
	return templates().Render("dumps", v)
}
