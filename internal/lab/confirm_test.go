package lab

import (
	"slices"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
)

func TestAFindingThatTimingCouldExplainMustComeTwice(t *testing.T) {
	// A run is h for healthy, t for a finding that timing could explain, or p for one that it could not.
	run := func(kind rune) diagnosis.Diagnosis {
		if kind == 'h' {
			return diagnosis.Diagnosis{Verdict: diagnosis.Healthy, Promises: []diagnosis.Promise{{Name: "health-answers", Status: diagnosis.Kept}}}
		}
		return diagnosis.Diagnosis{
			Verdict: diagnosis.Fault, Findings: []diagnosis.Finding{{Cause: "late", Timing: kind == 't'}},
			Promises: []diagnosis.Promise{{Name: "health-answers", Status: diagnosis.Broken}},
		}
	}
	for runs, want := range map[string]diagnosis.Verdict{
		"h": diagnosis.Healthy, "p": diagnosis.Fault, "tt": diagnosis.Fault, "tp": diagnosis.Fault, "tht": diagnosis.Fault, "thh": diagnosis.Inconclusive,
	} {
		var seen sightings
		var last diagnosis.Diagnosis
		for i, kind := range runs {
			if last = run(kind); seen.again(last) != (i < len(runs)-1) {
				t.Errorf("%s: it does not end after run %d", runs, len(runs))
			}
		}
		d := seen.settle(last)
		untested := slices.ContainsFunc(d.Promises, func(p diagnosis.Promise) bool { return p.Status == diagnosis.Untested })
		if doubted := want == diagnosis.Inconclusive; d.Verdict != want || untested != doubted || doubted && d.Next == "" {
			t.Errorf("%s: %+v", runs, d)
		}
	}
}

func TestAFindingThatCameTwiceOutlastsOneThatCameOnce(t *testing.T) {
	var seen sightings
	var d diagnosis.Diagnosis
	for _, causes := range [][]diagnosis.Cause{{"twice"}, {}, {"twice", "once"}} {
		d = diagnosis.Diagnosis{}
		for _, cause := range causes {
			d.Findings = append(d.Findings, diagnosis.Finding{Cause: cause, Timing: true})
			d.Promises = append(d.Promises, diagnosis.Promise{Name: string(cause), Status: diagnosis.Broken})
		}
		seen.again(d)
	}
	if d = seen.settle(d); !slices.Equal(d.Causes(), []diagnosis.Cause{"twice"}) || d.Unproved == "" {
		t.Errorf("%+v", d)
	}
}
