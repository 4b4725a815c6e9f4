package golang_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/evidence/stacks/scan/scantest"
)

// eachFixture runs the test on the dumps of testdata/parked with such a name, from every toolchain.
func eachFixture(t *testing.T, name string, test func(t *testing.T, text string)) {
	paths, _ := filepath.Glob("testdata/go*/" + name)
	if len(paths) == 0 {
		t.Fatalf("no fixture %s", name)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(strings.TrimPrefix(path, "testdata/"), func(t *testing.T) { test(t, string(text)) })
	}
}

func bySite(tasks stacks.Tasks) map[string]int {
	counts := map[string]int{}
	for _, g := range tasks {
		counts[g.Site().Func] += g.Count
	}
	return counts
}

func TestEveryToolchainShowsTheSameProgram(t *testing.T) {
	eachFixture(t, "goroutine.debug*", func(t *testing.T, text string) {
		d := parse(t, text)
		senders, receivers := d.Tasks.Doing(stacks.Sending), d.Tasks.Doing(stacks.Receiving)
		if strings.HasSuffix(t.Name(), "go1.13.15/goroutine.debug1") { // It does not show what a channel's waiter does.
			sends := func(g *stacks.Group) bool { return g.Site().Func == "main.send" }
			senders, receivers = d.Tasks.Parked().Where(sends), d.Tasks.Parked().Where(func(g *stacks.Group) bool { return !sends(g) })
		}
		for name, c := range map[string]struct {
			tasks stacks.Tasks
			want  map[string]int
		}{
			"senders":       {senders, map[string]int{"main.send": 3}},
			"receivers":     {receivers, map[string]int{"main.receive": 1, "main.choose": 1, "main.serve": 3}},
			"lock waiters":  {d.Tasks.Doing(stacks.Locking), map[string]int{"main.lock": 1}},
			"round trips":   {d.Tasks.Doing(stacks.RoundTrip), map[string]int{"main.drain": 2}},
			"handlers":      {d.Tasks.With(stacks.Handler), map[string]int{"main.serve": 3}},
			"requests":      {d.Tasks.With(stacks.InRequest), map[string]int{"main.serve": 3}},
			"held bodies":   {d.Tasks.Doing(stacks.HoldingBody), map[string]int{"net/http.(*persistConn).readLoop": 2}},
			"HTTP/1 served": {d.Tasks.With(stacks.Connection).With(stacks.InRequest), map[string]int{"main.serve": 2}},
		} {
			if diff := cmp.Diff(c.want, bySite(c.tasks)); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		}
		if watchers := d.Tasks.With(stacks.WatchesClient).Count(); watchers != 2 || d.Truncated || d.Tasks.With(stacks.Leaked) != nil {
			t.Errorf("%d watch a client, in %+v", watchers, d)
		}
	})
}

func TestLabelsSurviveEveryWrapping(t *testing.T) {
	eachFixture(t, "*.debug[12]", func(t *testing.T, text string) {
		want := parse(t, text)
		if numbered := strings.Count(text, "\n\ngoroutine "); numbered > 0 && want.Tasks.Count() != numbered+1 || want.Unread > 0 {
			t.Errorf("read %d of %d goroutines, %d by guessing", want.Tasks.Count(), numbered+1, want.Unread)
		}
		for name, wrap := range scantest.Wrappings {
			got := parse(t, wrap(text))
			if name == "bare escapes" { // It makes a line break of the \n in a label, which spoils the header.
				got.Unread, got.Truncated = 0, want.Truncated
			}
			if diff := cmp.Diff(want, got, ignorePlace); diff != "" {
				t.Errorf("%s: %.900s", name, diff)
			}
		}
	})
}

func TestALabelMayLookLikeAnyPartOfADump(t *testing.T) {
	for _, value := range []string{"created by main.f", "goroutine 9 [select]:", " labels:{", "panic: x", "main.f()\n\ta.go:1 +0x1", `}:\`} {
		d := parse(t, threeGoroutines(fmt.Sprintf("goroutine 7 [chan send, 3 minutes] {key: %q}:", value)))
		if senders := d.Tasks.Doing(stacks.Sending); d.Tasks.Count() != 3 || senders.Minutes() != 3 || d.Truncated {
			t.Errorf("%q: %+v", value, d)
		}
	}
}

func TestTheLeakProfileInEveryForm(t *testing.T) {
	eachFixture(t, "goroutineleak.debug*", func(t *testing.T, text string) {
		d := parse(t, text)
		leaked := d.Tasks.With(stacks.Leaked).Where(func(g *stacks.Group) bool { return g.Site().Own() })
		if diff := cmp.Diff(map[string]int{"main.send": 3, "main.receive": 1, "main.choose": 1, "main.lock": 1}, bySite(leaked)); diff != "" {
			t.Error(diff)
		}
		if leaked.Doing(stacks.Sending).Count() != 3 || leaked.Doing(stacks.Locking).Count() != 1 || leaked.With(stacks.Selects).Count() != 1 {
			t.Errorf("lost what the leaked are doing: %v", bySite(leaked.Doing(stacks.Sending, stacks.Locking)))
		}
		if strings.Contains(t.Name(), "go1.28") && d.Tasks.With(stacks.Leaked).Doing(stacks.HoldingBody).Count() != 1 {
			t.Error("the abandoned response is not among the leaked")
		}
		// Only debug=2 has the other goroutines too.
		if part := !strings.HasSuffix(t.Name(), "debug2"); d.OnlyLeaked != part || d.Truncated != part {
			t.Errorf("got %+v", d)
		}
	})
}

func TestAnEmptyLeakProfileSaysSo(t *testing.T) {
	if _, err := dumpfile.Parse([]byte("goroutineleak profile: total 0\n")); err == nil || !strings.Contains(err.Error(), "no leaked goroutine") {
		t.Error(err)
	}
}
