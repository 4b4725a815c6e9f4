package exercise

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/report"
	"github.com/diaglab/diaglab/internal/report/text"
)

func TestThePageOfEveryPairOfTwinsTellsTheTruth(t *testing.T) {
	all := recorded(t)
	for _, e := range faults.All() {
		t.Run(e.Profile, func(t *testing.T) {
			own := all[e.Profile+" buggy"].Pick
			twin := Pick{own.Other(), own.Disguise}
			buggy, fixed := all[e.Profile+" buggy"].Subject, all[e.Profile+" fixed"].Subject
			if len(buggy.Run.Diagnosis.Trials) > 0 {
				// Trials are compared by their requests' names, so the twin needs the same disguise, as it has in a debrief.
				fixed = must(perform(t.Context(), testLab, twin))(t)
			}
			view, page := report.NewView(buggy, fixed), string(must(report.Page(buggy, fixed))(t))
			if c := view.Comparison; len(c.Changed) == 0 || len(c.Same) == 0 {
				t.Errorf("%+v", c)
			}
			checkChanges(t, view.Comparison)
			expected := report.NewView(withExpectations(own, buggy), withExpectations(twin, fixed)).Comparison
			checkChanges(t, expected)
			for _, d := range expected.OneSided {
				if d.Left == nil || d.Right == nil {
					t.Errorf("%s was not looked for in both twins", d.Name)
				}
			}
			if strings.Contains(page, "=${KEY}") {
				t.Error("a request shows its placeholder")
			}
			checkLanes(t, view)
			checkLinks(t, page)
			checkTimes(t, buggy, page)
			checkTimes(t, fixed, page)
		})
	}
}

func checkChanges(t *testing.T, c *report.Comparison) {
	for _, d := range c.Changed {
		if d.Left == nil || d.Right == nil || d.Left.Got == measure.Unseen || d.Right.Got == measure.Unseen || d.Left.Got+d.Left.Detail == d.Right.Got+d.Right.Detail {
			t.Errorf("%s is no change: %+v and %+v", d.Name, d.Left, d.Right)
		}
	}
}

// withExpectations gives a run those of its scenario, which a run in disguise lacks.
func withExpectations(p Pick, s report.Subject) report.Subject {
	run := *s.Run
	run.Profile, run.Expectations = p.Profile, lab.Expect(p.Scenario, s.Bundle)
	return report.Subject{Run: &run, Bundle: s.Bundle}
}

func checkLanes(t *testing.T, view *report.View) {
	if view.HasTrials() {
		return
	}
	var names [2][]string
	for i, side := range view.Sides {
		for _, lane := range side.Chart.Lanes {
			names[i] = append(names[i], lane.Name)
		}
	}
	shared := func(own, other []string) []string {
		return slices.DeleteFunc(slices.Clone(own), func(name string) bool { return !slices.Contains(other, name) })
	}
	if !slices.Equal(shared(names[0], names[1]), shared(names[1], names[0])) {
		t.Errorf("the lanes are in different orders: %q", names)
	}
}

var link = regexp.MustCompile(`href="#([^"]+)"`)

func checkLinks(t *testing.T, page string) {
	anchors := map[string]int{}
	for _, after := range strings.Split(page, ` id="`)[1:] {
		id, _, _ := strings.Cut(after, `"`)
		anchors[id]++
	}
	for _, to := range link.FindAllStringSubmatch(page, -1) {
		if anchors[to[1]] != 1 {
			t.Errorf("#%s leads to %d places", to[1], anchors[to[1]])
		}
	}
}

var toldLine = regexp.MustCompile(`(?m)^ *([\d.]+ m?s)  (o\d+) `)

func checkTimes(t *testing.T, s report.Subject, page string) {
	var terminal strings.Builder
	text.New(&terminal).Story(s.Bundle)
	lines := toldLine.FindAllStringSubmatch(terminal.String(), -1)
	if len(lines) == 0 {
		t.Errorf("the terminal tells no time: %s", &terminal)
	}
	for _, line := range lines {
		if !strings.Contains(page, fmt.Sprintf("<code>%s</code><time>%s</time>", line[2], line[1])) {
			t.Errorf("%s is at %s in the terminal, and not on the page", line[2], line[1])
		}
	}
}
