// Package report renders runs as one offline HTML page, from components that
// the exercises share.
package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/story"
)

// Subject is one run to show.
type Subject struct {
	Run    *record.Run
	Bundle *evidence.Bundle
}

var templates = sync.OnceValue(func() *Templates { return NewTemplates() })

// Page renders one run, or two twins side by side.
func Page(subjects ...Subject) ([]byte, error) {
	if len(subjects) < 1 || len(subjects) > 2 {
		return nil, errors.New("a report shows one run or two")
	}
	return templates().Render("report", NewView(subjects...))
}

// RunPage renders one run. It is the renderer that a lab is given.
func RunPage(run *record.Run, bundle *evidence.Bundle) ([]byte, error) {
	return Page(Subject{Run: run, Bundle: bundle})
}

// View is what the report's templates show of one run or two.
type View struct {
	Sides []*Side
	// Comparison is nil for one run.
	Comparison *Comparison
}

// Side is one run with its diagnosis.
type Side struct {
	*BundleView
	Run  *record.Run
	Name string
	// Verdicts has one entry for each finding, or else one for the whole diagnosis.
	Verdicts []Verdict
	// Promises have no summary where a verdict already gives it.
	Promises []diagnosis.Promise
	Story    story.Story
	Grids    []*Grid
	// OnlyTrial is a trial that was run alone, and found nothing.
	OnlyTrial *story.Drawing
	// Suspects and Notices are a capture's, whose verdict seldom says all that its stacks suggest.
	Suspects []diagnosis.Suspect
	Notices  []string
}

const (
	maxSuspects = 3
	// maxSingledOut is how many trials that were not kept are shown in full, however full the page is.
	maxSingledOut = 200
)

// Verdict is a finding, or the proof of health, or the reason for doubt.
type Verdict struct {
	story.Finding
	Headline, Accepted string
}

// NewView prepares one run or two. The second's anchors start with "twin-".
func NewView(subjects ...Subject) *View {
	v := &View{}
	for i, s := range subjects {
		v.Sides = append(v.Sides, newSide(s, strings.Repeat("twin-", i)))
	}
	if len(subjects) == 2 {
		if left, right := v.Sides[0], v.Sides[1]; left.Name == right.Name {
			left.Name, right.Name = left.Name+", first run", right.Name+", second run"
		}
		v.Comparison = compare(v.Sides[0], v.Sides[1])
	}
	return v
}

func newSide(s Subject, prefix string) *Side {
	side := &Side{Run: s.Run, Name: s.Run.Title(), Verdicts: verdicts(s.Run), Story: story.Of(s.Bundle)}
	side.Suspects, side.Notices = s.Run.Suspects[:min(len(s.Run.Suspects), maxSuspects)], s.Run.Notices
	var cited []diagnosis.Citation
	var linked []string
	for _, verdict := range side.Verdicts {
		cited = append(cited, verdict.Evidence...)
		for _, rival := range verdict.RuledOut {
			linked = append(linked, rival.Evidence...)
		}
	}
	for _, suspect := range side.Suspects {
		cited = append(cited, suspect.Evidence...)
	}
	side.Promises = promises(s.Run.Diagnosis, side.Verdicts)
	for _, promise := range side.Promises {
		for _, c := range promise.Evidence {
			linked = append(linked, c.ID)
		}
	}
	for _, step := range side.Story.Steps {
		for _, line := range step.Lines {
			linked = append(linked, line.ID)
		}
	}
	side.BundleView = newBundleView(s.Bundle, prefix, cited, append(linked, singledOut(s.Run.Diagnosis.Trials)...))
	side.Grids, side.OnlyTrial = side.grids(s.Run.Diagnosis.Trials), story.OnlyTrial(s.Run.Diagnosis)
	return side
}

func singledOut(trials []diagnosis.Trial) (ids []string) {
	for _, t := range trials {
		if t.Status != diagnosis.Kept && len(ids) < maxSingledOut {
			ids = append(ids, t.Observation)
		}
	}
	return ids
}

func verdicts(run *record.Run) []Verdict {
	d := run.Diagnosis
	var all []Verdict
	for _, f := range story.Findings(d) {
		all = append(all, Verdict{Finding: f, Headline: f.Title(), Accepted: run.Accepted[f.Title()]})
	}
	if d.Verdict == diagnosis.Healthy {
		d.Summary = "" // The kept promises say it.
	}
	if len(d.Trials) > 0 {
		d.Evidence = nil // The grids are the proof.
	}
	if len(all) == 0 {
		whole := diagnosis.Finding{Summary: d.Summary, Evidence: d.Evidence, RuledOut: d.RuledOut}
		all = []Verdict{{Finding: story.Finding{Finding: whole}, Headline: string(d.Verdict)}}
	}
	return all
}

// promises drops the summaries and citations that would only repeat themselves.
func promises(d diagnosis.Diagnosis, shown []Verdict) []diagnosis.Promise {
	all := slices.Clone(d.Promises)
	for i, p := range all {
		drawn := len(d.Trials) > 0 && p.Status == diagnosis.Broken
		if drawn || slices.ContainsFunc(shown, func(v Verdict) bool { return strings.Contains(v.Summary, p.Summary) }) {
			all[i].Summary = ""
		}
		all[i].Evidence = slices.CompactFunc(slices.Clone(p.Evidence), func(a, b diagnosis.Citation) bool { return a.ID == b.ID })
	}
	return all
}

// Title names the page.
func (v *View) Title() string {
	first := v.Sides[0]
	if v.Comparison != nil {
		return first.Name + " and " + v.Sides[1].Name
	}
	return first.Name + ": " + first.Verdicts[0].Headline
}

// Heading is the complaint, if the runs share one.
func (v *View) Heading() string {
	first, last := v.Sides[0].Run, v.Sides[len(v.Sides)-1].Run
	switch {
	case first.Probe != last.Probe, first.Request != last.Request:
		return v.Title()
	case first.Probe == evidence.Capture:
		return "Snapshots of a running process"
	}
	return cmp.Or(first.Symptom, last.Symptom, "Probe: "+first.Title())
}

// HasTrials reports whether some run is a sweep or a race.
func (v *View) HasTrials() bool {
	return slices.ContainsFunc(v.Sides, func(s *Side) bool { return s.HasTrials })
}

// HasTimeline reports whether some run is neither.
func (v *View) HasTimeline() bool {
	return slices.ContainsFunc(v.Sides, func(s *Side) bool { return !s.HasTrials })
}

// HasStory reports whether some run has lines to tell. A capture has none.
func (v *View) HasStory() bool {
	return slices.ContainsFunc(v.Sides, func(s *Side) bool { return len(s.Story.Steps) > 0 })
}

// HasStacks reports whether some run has a dump worth a section of its own.
func (v *View) HasStacks() bool {
	return slices.ContainsFunc(v.Sides, func(s *Side) bool { return s.KeyDump != nil })
}
