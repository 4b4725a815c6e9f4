package evidence_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/diaglab/diaglab/evidence"
)

func FuzzParseScript(f *testing.F) {
	for _, id := range []string{"order/fail/3", "a+b/hold/2", "a=a/both-read", "a/fail/3/x32", "a/restart", "a", "a/fail/03", "a/fail/-1", "+/x", "a=b+c/hold"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if script, ok := evidence.ParseScript(id); ok && (script.ID() != id || script.Point < 0) {
			t.Errorf("%q is read as %+v", id, script)
		}
	})
}

func TestAScriptSurvivesItsID(t *testing.T) {
	name := rapid.StringMatching(`[a-zA-Z0-9_.-]{1,8}`)
	rapid.Check(t, func(t *rapid.T) {
		want := evidence.Script{
			Request: name.Draw(t, "request"), Other: rapid.OneOf(rapid.Just(""), name).Draw(t, "other"), Fault: rapid.SampledFrom(evidence.SweepFaults).Draw(t, "fault"),
			Point: rapid.IntRange(0, 99).Draw(t, "point"), Times: rapid.SampledFrom([]int{0, 2, 32}).Draw(t, "times"),
		}
		want.SameKey = want.Other != "" && rapid.Bool().Draw(t, "same key")
		if got, ok := evidence.ParseScript(want.ID()); !ok || got != want {
			t.Fatalf("%s is read as %+v", want.ID(), got)
		}
	})
}

var anyState = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) evidence.Change {
	few := rapid.SampledFrom([]string{"a", "b", "c"})
	return evidence.Change{Table: few.Draw(t, "table"), Operation: evidence.Added, Columns: map[string]string{"id": few.Draw(t, "id"), "qty": few.Draw(t, "qty")}}
}), 1, 6)

func TestStatesCompareInAnyOrderAndByCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := evidence.State(anyState.Draw(t, "state"))
		if shuffled := rapid.Permutation(s).Draw(t, "order"); !s.Same(shuffled) || s.Shape() != shuffled.Shape() {
			t.Fatal("the order counts")
		}
		if doubled := append(slices.Clone(s), s[0]); s.Same(doubled) || !doubled.Without(s).Same(s[:1]) {
			t.Fatal("a duplicate does not count")
		}
	})
}

func TestOnlyWhatDiffersBetweenCleanRunsIsVolatile(t *testing.T) {
	row := func(id, qty, list string) evidence.State {
		return evidence.State{{Table: "t", Operation: evidence.Added, Columns: map[string]string{"id": id, "qty": qty, "list": list}}}
	}
	v := evidence.Volatile{}
	v.Learn(row("1", "5", "two/x"), row("2", "5", "two/y"))
	once := v.Stable(row("1", "5", "two/x"))
	if !once.Same(v.Stable(row("3", "5", "two/z"))) || once.Same(v.Stable(row("1", "6", "two/x"))) || once.Same(v.Stable(row("1", "5", "one/x"))) {
		t.Errorf("learned %v", v)
	}
}

func TestAReferenceIsComparedByItsRow(t *testing.T) {
	orders := func(ids string, first, second int) evidence.State {
		order := func(i int) evidence.Change {
			return evidence.Change{Table: "orders", Operation: evidence.Added, Columns: map[string]string{"id": ids[i : i+1]}}
		}
		line := func(to int) evidence.Change {
			return evidence.Change{Table: "lines", Operation: evidence.Added, Columns: map[string]string{"order": ids[to : to+1]}, References: map[string]int{"order": to}}
		}
		return evidence.State{order(0), order(1), line(first), line(second)}
	}
	v := evidence.Volatile{}
	v.Learn(orders("12", 0, 1), orders("34", 0, 1))
	if serial := v.Linked(orders("12", 0, 1)); !serial.Same(v.Linked(orders("56", 1, 0))) || serial.Same(v.Linked(orders("56", 1, 1))) {
		t.Error("two lines under one order pass for one line under each, or the reverse")
	}
}
