package lab

import (
	"slices"
	"strings"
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

func TestUnderRepeatEveryCauseMustComeTwice(t *testing.T) {
	// A run is the causes that it found, a letter each, all against one promise.
	for runs, want := range map[string]string{"a a": "a", "a b a": "a", "a b c": "", "a - -": "", "a ab ac": "a", "a ab ab": "ab"} {
		seen, got := sightings{every: true}, ""
		var d diagnosis.Diagnosis
		for i, causes := range strings.Fields(runs) {
			d = diagnosis.Diagnosis{Promises: []diagnosis.Promise{{Name: "gives-back", Status: diagnosis.Kept}}}
			for _, cause := range strings.Trim(causes, "-") {
				d.Findings, d.Promises[0].Status = append(d.Findings, diagnosis.Finding{Cause: diagnosis.Cause(cause)}), diagnosis.Broken
			}
			if seen.again(d) != (i < strings.Count(runs, " ")) {
				t.Errorf("%s: wrong after run %d", runs, i+1)
			}
		}
		d = seen.settle(d)
		for _, cause := range d.Causes() {
			got += string(cause)
		}
		if got != want || want == "" && d.Verdict != diagnosis.Inconclusive {
			t.Errorf("%s: %+v", runs, d)
		}
	}
}
