package report_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
)

func groupsOf(c *report.Comparison) string {
	var groups [3][]string
	for i, group := range [][]report.Difference{c.Changed, c.Same, c.OneSided} {
		for _, d := range group {
			groups[i] = append(groups[i], d.Name)
		}
	}
	return fmt.Sprint(groups)
}

func TestOnlyWhatBothRunsMeasuredCanChange(t *testing.T) {
	left, right := reference(t, "B-buggy"), reference(t, "B-fixed")
	for _, row := range [][5]string{
		// The first two are how the twins of D differ.
		{"far", "exit", "in 3.4 ms", "exit", "in 481 ms"},
		{"words", "refused", "connection refused", "refused", "503"},
		{"jitter", "exit", "in 3.4 ms", "exit", "in 41.0 ms"},
		{"long", "exit", "in 10.0 s", "exit", "in 10.4 s"},
		{"sample", "none", "of 17", "none", "of 20"},
		{"unseen", "1", "", measure.Unseen, ""},
	} {
		left.Run.Expectations = append(left.Run.Expectations, record.Expectation{Name: row[0], Got: row[1], Detail: row[2]})
		right.Run.Expectations = append(right.Run.Expectations, record.Expectation{Name: row[0], Got: row[3], Detail: row[4]})
	}
	if got := groupsOf(report.NewView(left, right).Comparison); got != "[[far words] [jitter long sample] [unseen]]" {
		t.Error(got)
	}
}

func TestAMissingSampleIsNoChangeAndAMissingEffectIs(t *testing.T) {
	call := &evidence.Observation{Step: evidence.StepHeld, Call: &evidence.Call{Effect: true, Key: 1}}
	write := &evidence.Observation{Step: evidence.StepRace, HTTP: &evidence.Exchange{Key: 1}}
	rows := &evidence.Observation{Step: evidence.StepHeld, Rows: &evidence.Rows{Key: 1}}
	files := &evidence.Observation{Step: evidence.StepHeld, Files: &evidence.Files{}}
	run := func(all ...*evidence.Observation) report.Subject {
		b := &evidence.Bundle{Index: evidence.Index{Features: []evidence.Feature{evidence.HasEffect}}, Observations: all}
		b.Number()
		return subject(b)
	}
	if got := groupsOf(report.NewView(run(write, call, rows, rows, files), run(write, rows)).Comparison); got != "[[calls to the dependency for key 1] [calls to the dependency that name no key rows for key 1 diagnosis] [files]]" {
		t.Error(got)
	}
}

func TestALateReplyIsAChangeThoughThePromiseCitesItsRepeat(t *testing.T) {
	buggy := reference(t, "A-buggy")
	all := buggy.Bundle.Observations
	first := all.In(evidence.StepSlow).Requests(evidence.RoleHealth).First()
	again, load := *first, *all.Requests(evidence.RoleSlow).First()
	again.ID, again.Step, load.ID, load.Step = "o98", "again", "o99", "again"
	buggy.Bundle.Observations = append(buggy.Bundle.Observations, &again, &load)
	buggy.Run.Diagnosis.Promises = []diagnosis.Promise{{Status: diagnosis.Broken, Evidence: []diagnosis.Citation{{ID: again.ID}}}}
	changed := report.NewView(buggy, reference(t, "A-fixed")).Comparison.Changed
	if !slices.ContainsFunc(changed, func(d report.Difference) bool { return d.Left.Got == "200 late" && d.Right.Got == "200" }) {
		t.Errorf("%+v", changed)
	}
}
