package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/story"
)

// shownDigest is enough of a digest to tell two values apart.
const shownDigest = 6

func planLines(plan *evidence.Plan) (lines []Line) {
	for i, p := range plan.Points[:min(len(plan.Points), maxListed)] {
		lines = append(lines, Line{Text: strings.TrimRight(fmt.Sprintf("%2d  %s  %s", i+1, clip(p.Text), story.Where(p)), " ")})
	}
	return lines
}

// trial opens to its points, and to its states in a form that can be held against another run's.
func (v *BundleView) trial(entry *Entry, t *evidence.Trial) int {
	entry.Drawing = story.Draw(t, maxListed/2)
	entry.Lines = stateLines("Left", t.State)
	if t.Retry != nil {
		entry.Lines = append(entry.Lines, stateLines("Left after the retry", t.Retry.State)...)
	}
	for _, s := range t.Open[:min(len(t.Open), maxListed)] {
		entry.Lines = append(entry.Lines, Line{Text: clip(sessionLine(s))})
	}
	for _, script := range referencesOf(t.Script) {
		if id := v.references[reference{t.Copy, script}]; id != "" {
			entry.Beside = append(entry.Beside, Link{id, v.Prefix + id, script.ID()})
		}
	}
	return len(entry.Drawing.Rows) + len(entry.Lines)
}

// Link leads to another observation.
type Link struct{ ID, Anchor, Name string }

// reference is a run with no fault. States compare only within one copy of the service.
type reference struct {
	copy   int
	script evidence.Script
}

// referencesIn has the id of the first run of each reference.
func referencesIn(all evidence.Observations) map[reference]string {
	ids := map[reference]string{}
	for _, o := range slices.Backward(all.Of(evidence.KindTrial)) {
		if o.Trial.IsReference() {
			ids[reference{o.Trial.Copy, o.Trial.Script}] = o.ID
		}
	}
	return ids
}

func referencesOf(s evidence.Script) []evidence.Script {
	clean := evidence.Script{Request: s.Request, Fault: evidence.Clean}
	switch {
	case s.IsReference():
		return nil
	case s.Other == "":
		return []evidence.Script{clean}
	}
	return slices.Concat(slices.Compact([]evidence.Script{
		{Request: s.Request, Other: s.Other, SameKey: s.SameKey, Fault: evidence.Serial},
		{Request: s.Other, Other: s.Request, SameKey: s.SameKey, Fault: evidence.Serial},
	}), slices.Compact([]evidence.Script{clean, {Request: s.Other, Fault: evidence.Clean}}))
}

func stateLines(title string, state evidence.State) []Line {
	if len(state) == 0 {
		return []Line{{Text: title + ": nothing"}}
	}
	var changes []string
	for _, c := range state {
		changes = append(changes, changeLine(c))
	}
	slices.Sort(changes)
	lines := []Line{{Text: title + ", with digests for values:"}}
	for _, change := range changes[:min(len(changes), maxListed)] {
		lines = append(lines, Line{Text: "  " + clip(change)})
	}
	if more := len(changes) - maxListed; more > 0 {
		lines = append(lines, Line{Text: fmt.Sprintf("  and %d more", more)})
	}
	return lines
}

func changeLine(c evidence.Change) string {
	line := c.Table + " " + string(c.Operation)
	if c.Row != "" {
		line += fmt.Sprintf(" row %.*s", shownDigest, c.Row)
	}
	if c.Writes > 1 {
		line += fmt.Sprintf(", written %d times", c.Writes)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Columns)) {
		line += fmt.Sprintf("  %s=%.*s", name, shownDigest, c.Columns[name])
	}
	return line
}
