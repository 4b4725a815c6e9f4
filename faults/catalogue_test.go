package faults_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
)

func TestEveryCauseThatARuleProvesHasOneFault(t *testing.T) {
	var causes []diagnosis.Cause
	for _, e := range faults.All() {
		causes = append(causes, e.Cause)
		for _, name := range []string{strings.ToLower(e.Profile), strings.ToUpper(string(e.Cause))} {
			if found, err := faults.Find(name); err != nil || found != e {
				t.Errorf("Find(%q) = %v, %v", name, found.Fault, err)
			}
		}
	}
	for _, rule := range rules.All {
		faults := len(slices.DeleteFunc(slices.Clone(causes), func(c diagnosis.Cause) bool { return c != rule.Cause }))
		// A broad cause is proved by its promise, and need have no twins.
		if faults > 1 || faults == 0 && (rule.Prove != nil || rule.Narrows != nil) {
			t.Errorf("%s has %d faults, and a rule that proves its cause needs one: see docs/adding-a-fault.md", rule.Cause, faults)
		}
	}
}

func TestEveryLessonIsWholeAndQuotesTheRealSource(t *testing.T) {
	for _, e := range faults.All() {
		l, err := e.Explain()
		if err != nil || slices.Contains([]string{rules.For(e.Cause).Doc, l.Symptom, l.Decides, l.Tempting, l.Bug, l.Repair, l.Limits}, "") || len(l.Look) == 0 {
			t.Errorf("%s: %v: %+v", e.Profile, err, l)
		}
		if l.Buggy == l.Fixed {
			t.Errorf("%s shows the same code twice", e.Profile)
		}
		for _, listing := range []fault.Listing{l.Buggy, l.Fixed} {
			source, err := os.ReadFile("../" + listing.File)
			lines := strings.SplitAfter(string(source), "\n")
			if err != nil || !strings.HasPrefix(strings.Join(lines[listing.Line-1:], ""), listing.Code) || !strings.Contains(listing.Code, "func ") {
				t.Errorf("%s: %s:%d is not\n%s", e.Profile, listing.File, listing.Line, listing.Code)
			}
		}
	}
}

func TestTheManualListsEveryFault(t *testing.T) {
	manual, err := os.ReadFile("../docs/catalogue.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range faults.All() {
		if row := "| " + e.Profile + " | `" + string(e.Cause) + "` |"; !strings.Contains(string(manual), row) {
			t.Errorf("docs/catalogue.md has no row %s", row)
		}
	}
}
