package classify_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/rules"
)

// goroutines writes n of them from an id on. Each frame is a function, with its line after a colon.
func goroutines(id, n int, state string, frames ...string) (dump []byte) {
	for ; n > 0; id, n = id+1, n-1 {
		dump = fmt.Appendf(dump, "\ngoroutine %d [%s]:\n", id, state)
		for _, frame := range frames {
			function, line, _ := strings.Cut(frame, ":")
			dump = fmt.Appendf(dump, "%s(0xc00002%04x)\n\t/app/code.go:%s +0x1\n", function, id, line)
		}
		dump = append(dump, "created by main.main in goroutine 1\n\t/app/main.go:8 +0x1\n"...)
	}
	return dump
}

const served = "net/http.serverHandler.ServeHTTP:1"

func TestTheLargestAndTheOldestAreAlwaysShown(t *testing.T) {
	dump := slices.Concat(parked("select", 0), goroutines(10_000, 90, "select", "main.idle:1"), goroutines(9, 1, "select, 700 minutes", "main.janitor:3"))
	for i := range 20 {
		dump = append(dump, goroutines(100+2*i, 2, "sleep", fmt.Sprintf("main.step%d:1", i))...)
	}
	out := text(t, analyze(t, dump))
	for _, want := range []string{"90  main.idle  code.go:1  largest", "main.janitor  code.go:3  oldest", "started by main.main"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func TestIdleLookingTasksPileUpToo(t *testing.T) {
	if a := analyze(t, parked("select", 5000)); !leadsWith(a, rules.PileUp, "main.watch", 5000) {
		t.Error(text(t, a))
	}
}

func TestAFewThatDoNotMoveAreStuck(t *testing.T) {
	waiting := func(state string) []byte {
		return slices.Concat(parked("select", 20), goroutines(100, 3, state, "main.ask:5", "main.quote:9", served))
	}
	other := goroutines(200, 1, "select", "main.other:1")
	for name, dumps := range map[string][][]byte{
		"for minutes":  {waiting("chan receive, 4 minutes")},
		"across dumps": {waiting("chan receive"), append(waiting("chan receive"), other...)},
	} {
		if a := analyze(t, dumps...); !leadsWith(a, rules.Stuck, "main.ask", 3) {
			t.Errorf("%s:\n%s", name, text(t, a))
		}
	}
	for name, dump := range map[string][]byte{"a moment": waiting("chan receive"), "an old long poll": waiting("select, 90 minutes")} {
		if a := analyze(t, dump); len(a.Suspects) > 0 {
			t.Errorf("%s:\n%s", name, text(t, a))
		}
	}
}

func TestACrowdThatTurnsOverIsLoad(t *testing.T) {
	requests := func(id int) []byte {
		return append(parked("select", 20), goroutines(id, 60, "chan receive", "main.ask:5", "main.quote:9", served)...)
	}
	if one, two := analyze(t, requests(100)), analyze(t, requests(100), requests(200)); len(one.Suspects) != 1 || len(two.Suspects) != 0 {
		t.Errorf("%s\n%s", text(t, one), text(t, two))
	}
}

func TestTheRootOfAChainComesFirst(t *testing.T) {
	a := analyze(t, slices.Concat(parked("select", 0),
		goroutines(100, 50, "sync.Mutex.Lock, 3 minutes", "sync.(*Mutex).Lock:1", "main.(*cache).get:10", served),
		goroutines(200, 1, "select, 3 minutes", "database/sql.(*DB).conn:1", "main.(*cache).get:12", served),
		goroutines(300, 2, "IO wait, 3 minutes", "database/sql.(*DB).query:1", "main.export:30", "main.nightly:2", "main.schedule:1"),
	))
	if !leadsWith(a, rules.HealthStarved, "main.export", 1) || a.Suspects[1].Cause != rules.LockHeldAcrossWait || !strings.Contains(a.Suspects[1].Why, "in the end for main.export") {
		t.Error(text(t, a))
	}
}

func TestPythonThreadsThatWaitAtTheirOwnLineLeadToTheOneAtWork(t *testing.T) {
	thread := func(id int, frames ...string) string {
		return fmt.Sprintf("Thread %d (idle): \"Thread-%d\"\n    %s\n", id, id, strings.Join(frames, "\n    "))
	}
	dump := "Thread 1 (idle): \"MainThread\"\n    <module> (app.py:40)\n" + thread(2, "readinto (socket.py:706)", "getresponse (http/client.py:1390)", "refresh (app.py:19)")
	for id := range 20 {
		dump += thread(10+id, "lookup (app.py:21)", "do_GET (app.py:25)")
	}
	if a := analyze(t, []byte(dump)); !leadsWith(a, rules.PileUp, "refresh", 20) {
		t.Error(text(t, a))
	}
}

func TestMiddlewareIsNotWhereALibrarysHandlerWaits(t *testing.T) {
	dump := goroutines(100, 5, "chan receive, 9 minutes", "example.com/metrics.Gather:5", "net/http.HandlerFunc.ServeHTTP:1", "main.logged:9", served)
	dump = bytes.ReplaceAll(dump, []byte("/app/code.go:5"), []byte("example.com/metrics@v1.0.0/gather.go:5"))
	if a := analyze(t, append(parked("select", 20), dump...)); !leadsWith(a, rules.Stuck, "metrics.Gather", 5) {
		t.Error(text(t, a))
	}
}

func TestWhatOnlyAnEarlierDumpShowsIsASuspectAndNoFinding(t *testing.T) {
	a := analyze(t, append(parked("select", 0), goroutines(100, 9, "sync.Mutex.Lock, 3 minutes", "sync.(*Mutex).Lock:1", "main.get:10")...), parked("select", 2))
	if !leadsWith(a, rules.LockDeadlock, "main.get", 9) || len(a.Findings) > 0 || !strings.Contains(a.Suspects[0].Why, "That was in file1") {
		t.Error(text(t, a))
	}
}
