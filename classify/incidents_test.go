package classify_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
)

func TestIncidents(t *testing.T) {
	for _, c := range []struct {
		name     string
		cause    diagnosis.Cause // of the first suspect; empty for a near miss
		function string
		count    int
		// blind lists the forms that do not show enough.
		blind string
	}{
		{name: "slow-holder", cause: rules.LockHeldAcrossWait, function: "(*catalog).refresh", count: 400},
		{name: "slow-global-holder", cause: rules.LockHeldAcrossWait, function: "main.rebuild", count: 30},
		{name: "slow-reader", cause: rules.LockHeldAcrossWait, function: "(*catalog).export", count: 26},
		{name: "slow-once", cause: rules.LockHeldAcrossWait, function: "slowOnce", count: 5},
		{name: "one-handler", cause: rules.LockHeldAcrossWait, function: "main.nap", count: 4},
		{name: "read-lock-twice", cause: rules.LockDeadlock, function: "(*catalog).size", count: 27},
		{name: "opposite-orders", cause: rules.LockDeadlock, function: "(*ledger).post (*ledger).review", count: 42},
		{name: "never-unlocked", cause: rules.LockDeadlock, function: "(*catalog).get", count: 10},
		{name: "nested-sql", cause: rules.NestedPoolAcquire, function: "lookUpPrice", count: 23},
		{name: "nested-pgx", cause: rules.NestedPoolAcquire, function: "lookUpStock", count: 23},
		{name: "no-rollback", cause: rules.ConnectionNotReturned, function: "noRollback", count: 5},
		{name: "sleeping-workers", cause: rules.BlockingOnExecutor, function: "main.nap", count: 5},
		{name: "computing-workers", cause: rules.CPUOnExecutor, function: "main.crunch", count: 5},
		{name: "calling-workers", cause: rules.UpstreamOnExecutor, function: "main.fetch", count: 5},
		{name: "semaphore", cause: rules.SlotsExhausted, function: "main.nap", count: 6},
		{name: "producers", cause: rules.ProducerLeftBlocked, function: "main.produce", count: 12},
		{name: "unclosed-bodies", cause: rules.HTTPConnectionLeak, function: "readLoop", count: 8},
		{name: "parked-handlers", cause: rules.DisconnectNotNoticed, function: "main.deafStream", count: 9},
		{name: "shutdown", cause: rules.DrainNeverEnds, function: "main.stream", count: 1},
		{name: "far-holder", cause: rules.LockHeldAcrossWait, function: "main.publish", count: 15},
		{name: "nested-group", cause: rules.SlotsExhausted, function: "main.visit", count: 4},
		{name: "leaked-slots", cause: rules.SlotsExhausted, function: "main.admit", count: 5},
		{name: "shared-call", cause: rules.PileUp, function: "main.fetch", count: 149},
		{name: "hung-helpers", cause: rules.PileUp, function: "main.fetch", count: 200},
		{name: "abandoned-crews", cause: rules.PileUp, function: "main.crewMember", count: 1200, blind: "debug=1 protobuf"},
		{name: "abandoned-transports", cause: rules.HTTPConnectionLeak, function: "persistConn", count: 1200},
		{name: "unwatched-rows", cause: rules.NestedPoolAcquire, function: "lookUpPrice", count: 1, blind: "debug=1 protobuf"},

		{name: "quiet"},
		{name: "full-batch", blind: "aged"},
		{name: "paced-pipeline", blind: "aged debug=1 protobuf"},
		{name: "streams-and-pollers"},
		{name: "open-streams"},
		{name: "spare-workers", blind: "aged"},
		{name: "busy-pool", blind: "aged, two in one file, then sigquit"},
		{name: "back-pressure", blind: "aged"},
		{name: "contention", blind: "aged"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := stage(t, c.name)
			for _, form := range []struct {
				name  string
				files [][]byte
			}{
				{"debug=2", [][]byte{in.first}},
				{"debug=1", [][]byte{in.counted}},
				{"protobuf", [][]byte{in.protobuf}},
				{"sigquit", [][]byte{in.sigquit}},
				{"copy", [][]byte{in.first, in.first}},
				{"aged", [][]byte{aged(in.first)}},
				{"two", [][]byte{in.first, in.second}},
				{"two in one file", [][]byte{slices.Concat(in.first, in.second)}},
				{"then sigquit", [][]byte{in.first, in.sigquit}},
			} {
				a := analyze(t, form.files...)
				// Any bystander could hold a lock, so nothing is proved.
				if a.Verdict != diagnosis.Inconclusive || a.Truncated {
					t.Errorf("%s: verdict %s with %v\n%s", form.name, a.Verdict, a.Causes(), text(t, a))
				}
				if !strings.Contains(c.blind, form.name) && !leadsWith(a, c.cause, c.function, c.count) {
					t.Errorf("%s: want first %q in %s, holding up %d\n%s", form.name, c.cause, c.function, c.count, text(t, a))
				}
				if a.SetAside.Idle < 300 {
					t.Errorf("%s: the idle workers are not set aside\n%s", form.name, text(t, a))
				}
			}
		})
	}
}

// leadsWith accepts any of several functions, parted by spaces.
func leadsWith(a diagnosis.Analysis, cause diagnosis.Cause, functions string, count int) bool {
	if cause == "" || len(a.Suspects) == 0 {
		return cause == "" && len(a.Suspects) == 0
	}
	first := a.Suspects[0]
	return first.Cause == cause && first.Count == count &&
		slices.ContainsFunc(strings.Fields(functions), func(f string) bool { return strings.Contains(first.Func, f) })
}

func TestRuntimeDeadlockIsAFinding(t *testing.T) {
	for kind, function := range map[string]string{"lock": "main.relock", "channel": "main.report"} {
		out, _ := command(t, "asleep", kind).CombinedOutput() // it must crash
		a := analyze(t, out)
		if a.Verdict != diagnosis.Fault || a.Findings[0].Cause != rules.LockDeadlock || a.Findings[0].Location.Func != function {
			t.Errorf("%s: got %+v\n%s", kind, a.Diagnosis, out)
		}
	}
}

func TestWaitersThatStayProveADeadlockIfNobodyElseIsThere(t *testing.T) {
	for _, name := range []string{"read-lock-twice", "opposite-orders", "never-unlocked"} {
		in := stage(t, name, "alone")
		for form, files := range map[string][][]byte{"aged": {aged(in.first)}, "two": {in.first, in.second}, "then sigquit": {in.first, in.sigquit}} {
			if a := analyze(t, files...); !slices.Equal(a.Causes(), []diagnosis.Cause{rules.LockDeadlock}) {
				t.Errorf("%s, %s:\n%s", name, form, text(t, a))
			}
		}
	}
}

func TestOnlyAWholeSecondDumpOfTheSameProcessIsProof(t *testing.T) {
	one, other := stage(t, "read-lock-twice", "alone"), stage(t, "read-lock-twice", "alone")
	// A cut at a fixed length may fall between two goroutines, where nothing shows it.
	cut := func(dump []byte) []byte { return dump[:bytes.LastIndex(dump, []byte("]:\n"))+len("]:\nma")] }
	for name, files := range map[string][][]byte{
		"another process":      {one.first, other.first},
		"after a crash":        {one.sigquit, one.second},
		"a cut copy":           {cut(one.first), one.first},
		"counted forms":        {one.counted, one.protobuf},
		"a cut second dump":    {one.first, cut(one.second)},
		"minutes, but cut off": {cut(aged(one.first))},
	} {
		if a := analyze(t, files...); a.Verdict != diagnosis.Inconclusive || len(a.Notices) == 0 || a.Next == "" {
			t.Errorf("%s: verdict %s\n%s", name, a.Verdict, text(t, a))
		}
	}
}
