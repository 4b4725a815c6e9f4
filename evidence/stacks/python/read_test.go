package python_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/evidence/stacks/scan/scantest"
)

var samples = []string{"py-spy.txt", "py-spy-locals.txt", "py-spy-native.txt", "py-spy.json", "faulthandler-3.8.txt", "timeout-3.11.txt", "fatal-3.14.txt"}

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func read(t *testing.T, text string) []*stacks.Dump {
	t.Helper()
	dumps, err := dumpfile.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return dumps
}

// summary has a line for each group that is at work.
func summary(d *stacks.Dump) (lines []string) {
	for _, g := range d.Tasks.Active().Lacking(stacks.Main) {
		site := g.Site().Func
		line := fmt.Sprint(g.Count, " ", site[strings.LastIndexByte(site, '.')+1:], ": ", g.Doing())
		for trait, word := range map[stacks.Trait]string{stacks.Handler: "handler", stacks.EventLoop: "loop", stacks.Produces: "producer"} {
			if g.Is(trait) {
				line += ", " + word
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestEveryFormShowsWhatThreadsDo(t *testing.T) {
	for _, name := range samples {
		locks, naps := "waiting", "waiting"
		if name == "py-spy-native.txt" {
			locks, naps = "waiting for a lock", "sleeping"
		}
		want := []string{
			"1 blocks: waiting on a queue or a condition, loop", "1 consumes: waiting on a queue or a condition", "1 do_GET: waiting on a queue or a condition, handler",
			"1 fetches: in an HTTP round trip", "1 joins: waiting for another task", "1 naps: " + naps, "1 produces: waiting for room in a queue, producer",
			"1 wants_slot: waiting for a free slot", "2 locks: " + locks,
		}
		dumps := read(t, sample(t, name))
		d := dumps[0]
		if diff := cmp.Diff(want, summary(d)); diff != "" || len(dumps) != 1 || len(d.Tasks.IDs()) != 13 || d.Truncated || d.Tasks.With(stacks.Main).Count() != 1 {
			t.Errorf("%s: %d dumps, %d threads, truncated %t\n%s", name, len(dumps), d.Tasks.Count(), d.Truncated, diff)
		}
		if crashed := d.Crash == "Fatal Python error: Segmentation fault"; crashed != strings.HasPrefix(name, "fatal") {
			t.Errorf("%s: the crash is %q", name, d.Crash)
		}
	}
}

func TestPySpyShowsWhoComputesAndThePools(t *testing.T) {
	tasks := read(t, sample(t, "py-spy.txt"))[0].Tasks
	if got := tasks.Doing(stacks.Computing); len(got) != 1 || got[0].Name != "MainThread" {
		t.Errorf("computing: %v", got)
	}
	if got := tasks.Where(func(g *stacks.Group) bool { return g.Pool == "reports" }); len(got) != 1 || got[0].Site().String() != "naps (parked.py:13)" {
		t.Errorf("in the pool: %v", got)
	}
}

func TestSubprocessesAreOneDump(t *testing.T) {
	if dumps := read(t, sample(t, "py-spy-subprocesses.txt")); len(dumps) != 1 || dumps[0].Tasks.Count() != 2 {
		t.Errorf("got %d dumps, the first of %d threads", len(dumps), dumps[0].Tasks.Count())
	}
}

const traceback = "Traceback (most recent call last):\n  File \"app.py\", line 3, in main\n    run()\nValueError: no\n"

func TestDumpsInALog(t *testing.T) {
	for wrapping, wrap := range scantest.Wrappings {
		for _, name := range samples {
			text := sample(t, name)
			dumps := read(t, wrap(text+traceback+text))
			if diff := cmp.Diff(summary(read(t, text)[0]), summary(dumps[0])); diff != "" || len(dumps) != 2 || dumps[1].Tasks.Count() != 13 {
				t.Errorf("%s, %s: %d dumps\n%s", name, wrapping, len(dumps), diff)
			}
		}
	}
}

func TestProcessesThatShareALogStayApart(t *testing.T) {
	var log strings.Builder
	for line := range strings.Lines(sample(t, "py-spy.txt")) {
		log.WriteString("web-1 | " + line + "web-2 | " + line)
	}
	if dumps := read(t, log.String()); len(dumps) != 2 || dumps[1].Source != "web-2" || !slices.Equal(summary(dumps[1]), summary(read(t, sample(t, "py-spy.txt"))[0])) {
		t.Errorf("got %d dumps, the first with %q", len(dumps), summary(dumps[0]))
	}
}

func TestATracebackIsNoDump(t *testing.T) {
	for _, text := range []string{traceback, "Fatal Python error: init_fs_encoding: failed\n" + traceback, "Thread 12 (idle)\n" + traceback} {
		if _, err := dumpfile.Parse([]byte(text)); err == nil {
			t.Errorf("read a dump from %q", text)
		}
	}
}

func TestExcerptsOfLibraries(t *testing.T) {
	const view, request = "view (shop/views.py:9)", "Flask.wsgi_app (flask/app.py:1)"
	for frames, want := range map[string]stacks.Activity{
		"wait (threading.py:1);get (sqlalchemy/util/queue.py:1);_do_get (sqlalchemy/pool/impl.py:1);connect (sqlalchemy/engine/base.py:1);" + view: stacks.Acquiring,
		"wait (psycopg/connection.py:1);_create_connection (sqlalchemy/pool/base.py:1);_do_get (sqlalchemy/pool/impl.py:1);" + view:                stacks.Querying,
		"wait (threading.py:1);wait (psycopg_pool/pool.py:1);getconn (psycopg_pool/pool.py:1);" + view:                                             stacks.Acquiring,
		"_execute (django/db/backends/utils.py:1);" + view:                                                                                         stacks.Querying,
		view + ";dispatch (sqlalchemy/engine/base.py:1);" + request:                                                                                stacks.Unknown,
		"select (selectors.py:1);_run_once (asyncio/base_events.py:1);run_forever (asyncio/base_events.py:1);" + view + ";" + request:              stacks.Unknown,
		"select (selectors.py:1);_run_once (asyncio/base_events.py:1);run_forever (asyncio/base_events.py:1);serve (app.py:1)":                     stacks.Housekeeping,
		"run (<built-in>);run (anyio/_backends/_asyncio.py:1)":                                                                                     stacks.Unknown,
		"run (asyncio/runners.py:1);serve (app.py:1)":                                                                                              stacks.Housekeeping,
		"wait (threading.py:1);get (queue.py:1);run (anyio/_backends/_asyncio.py:1)":                                                               stacks.Housekeeping,
	} {
		d := read(t, "Thread 7 (idle)\n    "+strings.ReplaceAll(frames, ";", "\n    ")+"\n")[0]
		if got := d.Tasks[0].Activity; got != want || !d.Truncated {
			t.Errorf("%s: %s, want %s; truncated %t", frames, got, want, d.Truncated)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range samples {
		f.Add(sample(f, name)[:1500])
	}
	f.Fuzz(func(t *testing.T, text string) {
		dumps, _ := dumpfile.Read(strings.NewReader(text))
		for _, d := range dumps {
			for _, g := range d.Tasks {
				if g.Runtime == stacks.Python && (g.Activity == "" || len(g.IDs) != g.Count || len(g.Arguments) != g.Count || len(g.Parents) != g.Count) {
					t.Fatalf("incomplete group %+v", g)
				}
			}
		}
	})
}
