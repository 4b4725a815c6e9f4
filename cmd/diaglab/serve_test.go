package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/proc/proctest"
	"github.com/diaglab/diaglab/internal/testneed"
)

// serve starts a scenario, and puts its variables in the place's environment.
func serve(p *place, args ...string) (*running, lab.Served) {
	p.t.Helper()
	r := p.start(append([]string{"sh", "-c", `exec diaglab serve --json "$@" >served.json`, "sh"}, args...)...)
	var served lab.Served
	proctest.Eventually(p.t, "it serves", func() bool {
		text, _ := os.ReadFile(filepath.Join(p.dir, "served.json"))
		return json.Unmarshal(text, &served) == nil
	})
	for _, v := range served.Variables {
		p.env = append(p.env, v.Name+"="+v.Value)
	}
	r.descendant("")
	return r, served
}

func (p *place) shell(script string) string {
	p.t.Helper()
	r := p.start("sh", "-c", script)
	r.wait()
	return r.stdout.String() + r.stderr.String()
}

func TestThePrintedCommandsShowTheFaultByHand(t *testing.T) {
	for _, program := range []string{"curl", "psql", "lsof", "pgrep"} {
		testneed.Program(t, program)
	}
	for profile, want := range map[string]string{
		"B": `(?s)504.*\(0 rows\).*504.*k1 .*k1 .*\(2 rows\)`,
		"C": `(?s)200 after.*200 after.*503 after.*spool-\d+/data`,
		"F": `(?s)20: 200\n30: 400`,
	} {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			p := newPlace(t)
			r, served := serve(p, "--profile", profile)
			var said string
			for _, command := range served.Commands[:2] {
				said += p.shell(command.Line)
			}
			if !regexp.MustCompile(want).MatchString(said) {
				t.Error(said)
			}
			r.signal(syscall.SIGINT)
			r.mustExit(0).leavesNoProcess()
			p.leavesNoFile()
		})
	}
}

func TestOneListOfCommandsShowsEachFaultInTheMiddleOrInARace(t *testing.T) {
	testneed.Program(t, "curl")
	testneed.Program(t, "psql")
	for profile, c := range map[string]struct {
		command      int
		buggy, fixed string
	}{
		"G":  {6, `500.* 1 \| +100`, `500.* 0 \| +100`},
		"G2": {0, `200.* 0 \| +100`, `500.* 0 \| +100`},
		"G3": {1, `200.* 2 \| +120`, `200.* 1 \| +110`},
		"G4": {3, `taken: 0\n$`, `taken: 1\n$`},
		"G5": {2, `500.*409.*0 rows`, `500.*200.*1 row`},
		"G6": {5, `000\n1\n`, `000\n0\n`},
		"G7": {4, `calls: \d\d+,`, `calls: [23],`},
		"G8": {6, `000.*ELAPSED\n$`, `500.*ELAPSED\n.+`},
		"H":  {0, `\| +99`, `\| +98`},
		"H2": {1, `\| f.*\| f`, `409.*\| t`},
		"H3": {2, `40P01`, `200.*200`},
	} {
		for variant, want := range map[string]string{"buggy": c.buggy, "fixed": c.fixed} {
			t.Run(profile+" "+variant, func(t *testing.T) {
				t.Parallel()
				p := newPlace(t)
				r, served := serve(p, "--profile", profile, "--variant", variant)
				if said := p.shell(served.Commands[c.command].Line); !regexp.MustCompile("(?s)" + want).MatchString(said) {
					t.Error(said)
				}
				r.signal(syscall.SIGINT)
				r.mustExit(0).leavesNoProcess()
			})
		}
	}
}

func TestCaptureProvesAStuckPoolAndDisturbsNothing(t *testing.T) {
	testneed.Program(t, "curl")
	t.Parallel()
	p := newPlace(t)
	r, _ := serve(p, "--profile", "A5", "--hold", "1s")
	p.shell(`curl -s -m 1 "$URL/report" & curl -s -m 1 "$URL/report"; wait`)
	proctest.Eventually(t, "both wait for the pool", func() bool {
		return strings.Count(p.shell(`curl -s "$PPROF/goroutine?debug=2"`), "pgxpool.(*Pool).Acquire(") == 2
	})
	logBefore := p.logged()

	var result captured
	said := p.shell(`diaglab capture --json --pid $PID --pprof "$PPROF" --database-url "$DB" --every 50ms`)
	if err := json.Unmarshal([]byte(said), &result); err != nil || result.Answer() != string(rules.NestedPoolAcquire) {
		t.Fatalf("%v: %s", err, said)
	}
	if again := p.shell("diaglab classify " + result.Dir); !strings.Contains(again, "Diagnosis: nested-pool-acquire") {
		t.Error(again)
	}
	_ = filepath.Walk(filepath.Join(p.dir, result.Dir), func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
		return nil
	})
	if r.ended() || p.logged() != logBefore {
		t.Errorf("the service was disturbed:\n%s", p.logged())
	}
	if bare := p.shell(`diaglab capture --pid $PID --snapshots 1`); !strings.Contains(bare, "Diagnosis: inconclusive") || !strings.Contains(bare, "--pprof") {
		t.Error(bare)
	}
	r.signal(syscall.SIGINT)
	r.mustExit(0)
	if gone := p.shell(`diaglab capture --pid $PID; echo $?`); !strings.Contains(gone, "there is no process") || !strings.HasPrefix(gone, "2\n") {
		t.Error(gone)
	}
}

func TestCaptureJudgesEverySnapshot(t *testing.T) {
	testneed.Program(t, "curl")
	t.Parallel()
	p := newPlace(t)
	serve(p, "--profile", "A4", "--hold", "3s")
	p.shell(`curl -s -m 0.2 "$URL/report" & curl -s -m 0.2 "$URL/report" & curl -s -m 0.2 "$URL/health"; wait; true`)
	said := p.shell(`diaglab capture --pid $PID --pprof "$PPROF" --snapshots 2 --every 7s`)
	if !strings.Contains(said, "1. lock-held-across-wait") || !strings.Contains(strings.Join(strings.Fields(said), " "), "the last dump does not show it") {
		t.Error(said)
	}
}

func TestCaptureMasksSQLLiterals(t *testing.T) {
	testneed.Program(t, "psql")
	t.Parallel()
	p := newPlace(t)
	serve(p, "--profile", "F")
	client := p.start("sh", "-c", `exec psql "$DB" -c "select 'ann@example.test', pg_sleep(60)"`)
	p.env = append(p.env, "CLIENT="+strconv.Itoa(client.cmd.Process.Pid))
	proctest.Eventually(t, "the statement is captured", func() bool {
		return strings.Contains(p.shell(`diaglab capture --pid $CLIENT --database-url "$DB" --snapshots 1 >/dev/null; cat diaglab-runs/*/evidence/*.jsonl`), "select ?, pg_sleep(?)")
	})
	if found := p.shell("grep -rl ann@ diaglab-runs"); found != "" {
		t.Error(found)
	}
}
