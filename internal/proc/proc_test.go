package proc

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// Scripts print a pid to a line. "$0" leaves the session and then sleeps.
const (
	leaveSession = "leave-session"
	family       = `(sleep 60 & echo $!); "$0" ` + leaveSession + ` & echo $$; wait`
	familySize   = 3
)

// victimsChild keeps the garbage collector from closing the watcher's pipe.
var victimsChild *Process

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == leaveSession {
		if _, err := syscall.Setsid(); err != nil {
			panic(err)
		}
		panic(syscall.Exec("/bin/sh", []string{"sh", "-c", "echo $$; exec sleep 60"}, os.Environ()))
	}
	proctest.Main(m, func(arg string) (_ string, err error) {
		output, script, _ := strings.Cut(arg, "\n")
		c := shell(script, output)
		if strings.HasPrefix(script, "trap") {
			c.StopSignal = syscall.SIGQUIT
		}
		victimsChild, err = Start(c)
		return "started", err
	})
}

func shell(script, output string) Command {
	return Command{Args: []string{"sh", "-c", script, os.Args[0]}, Env: []string{"PATH=" + os.Getenv("PATH")}, Output: output}
}

func outputFile(t testing.TB) string { return filepath.Join(t.TempDir(), "output") }

func mustStart(t testing.TB, c Command) *Process {
	t.Helper()
	p, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p
}

func printedPIDs(t *testing.T, output string, count int) (pids []int) {
	t.Helper()
	proctest.Eventually(t, "the pids are printed", func() bool { return len(strings.Fields(Tail(output, count))) == count })
	for word := range strings.FieldsSeq(Tail(output, count)) {
		pid, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		pids = append(pids, pid)
	}
	return pids
}

func alive(pid int) bool {
	_, ok := inspect(pid)
	return ok
}

func sameSet(a, b []int) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func TestChildGetsItsDirEnvAndInput(t *testing.T) {
	t.Setenv("INHERITED", "leak")
	dir, output := t.TempDir(), outputFile(t)
	if err := os.Symlink("/bin/sh", filepath.Join(dir, "shop")); err != nil {
		t.Fatal(err)
	}
	c := Command{Args: []string{"./shop", "-c", `read in; echo "$in,$GIVEN,$INHERITED" >&2`}, Dir: dir, Output: output}
	bare := c
	c.Env, c.Stdin = []string{"GIVEN=yes"}, []byte("hello\n")
	if err := errors.Join(Run(t.Context(), c), Run(t.Context(), bare)); err != nil {
		t.Fatal(err)
	}
	if got, want := Tail(output, 9), "hello,yes,\n,,"; got != want {
		t.Errorf("output = %q, want %q", got, want)
	}
	if info, _ := os.Stat(output); info.Mode() != 0o600 {
		t.Errorf("output has mode %v", info.Mode())
	}
}

func TestRunSaysWhatWentWrong(t *testing.T) {
	for want, c := range map[string]Command{
		"sh: exit status 3":        shell("exit 3", ""),
		"sh: killed by SIGKILL":    shell("kill -9 $$", ""),
		"start ./absent: no such":  {Args: []string{"./absent"}},
		"start absent: executable": {Args: []string{"absent"}},
		"/absent: no such":         {Args: []string{"sh"}, Dir: "/absent"},
		"empty":                    {},
	} {
		if err := Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	if left := Descendants(os.Getpid()); len(left) != 1 {
		t.Errorf("processes left: %v", left)
	}
}

func TestRunNeitherAwaitsNorLeavesOrphans(t *testing.T) {
	c := shell("exec 3<&0; sleep 600 <&3 & echo $!", outputFile(t))
	c.Stdin = bytes.Repeat([]byte("unread"), 1<<18)
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	if alive(printedPIDs(t, c.Output, 1)[0]) {
		t.Error("the orphan is alive")
	}
}

func TestCancelledRunKills(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c, ended := shell(family, outputFile(t)), make(chan error)
	go func() { ended <- Run(ctx, c) }()
	pids := printedPIDs(t, c.Output, familySize)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || slices.ContainsFunc(pids, alive) {
		t.Errorf("error = %v, some alive = %v", err, slices.ContainsFunc(pids, alive))
	}
}

func TestTreeFollowsOrphansAndEscapees(t *testing.T) {
	output := outputFile(t)
	p := mustStart(t, shell(family, output))
	pids := printedPIDs(t, output, familySize)
	if tree := p.Tree(); !sameSet(tree, pids) || tree[0] != p.PID() {
		t.Fatalf("Tree = %v, want %v led by %d", tree, pids, p.PID())
	}
	if got := Descendants(p.PID()); !sameSet(got, pids[1:]) || got[0] != p.PID() {
		t.Errorf("Descendants = %v, want %v", got, pids[1:])
	}

	if err := p.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-p.Done()
	if exit := p.Exit(); exit.Code != -1 || exit.Signal != "SIGTERM" || exit.At.IsZero() {
		t.Errorf("Exit = %#v", exit)
	}
	if tree := p.Tree(); !sameSet(append(tree, p.PID()), pids) {
		t.Errorf("Tree = %v, want %v less %d", tree, pids, p.PID())
	}

	p.Kill()
	if slices.ContainsFunc(append(pids, p.watcher.group()), alive) || p.Tree() != nil {
		t.Error("Kill left a process")
	}
}

func TestTreeOmitsZombies(t *testing.T) {
	output := outputFile(t)
	p := mustStart(t, shell("sleep 60 & echo $!; exec sleep 60", output))
	if err := syscall.Kill(printedPIDs(t, output, 1)[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	proctest.Eventually(t, "only the parent is listed", func() bool { return slices.Equal(p.Tree(), []int{p.PID()}) })
}

const tidy = `trap 'echo tidied; exit' QUIT; sleep 60 & echo $!; wait`

func TestStopSignalComesFirst(t *testing.T) {
	c := shell(tidy, outputFile(t))
	c.StopSignal = syscall.SIGQUIT
	p := mustStart(t, c)
	child := printedPIDs(t, c.Output, 1)[0]
	p.Kill()
	if got := Tail(c.Output, 1); got != "tidied" || alive(child) {
		t.Errorf("last line = %q, child alive = %v", got, alive(child))
	}
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	for name, test := range map[string]struct {
		script   string
		pids     int
		lastLine string
	}{
		"a family":                  {script: family, pids: familySize},
		"a child that leaves":       {script: `exec "$0" ` + leaveSession, pids: 1},
		"a child with a StopSignal": {script: tidy, pids: 1, lastLine: "tidied"},
	} {
		t.Run(name, func(t *testing.T) {
			output := outputFile(t)
			parent := proctest.StartVictim(t, output+"\n"+test.script)
			pids := append(printedPIDs(t, output, test.pids), Descendants(parent.PID)...)
			parent.Kill()
			proctest.Eventually(t, "all are gone, the watcher too", func() bool { return !slices.ContainsFunc(pids, alive) })
			if got := Tail(output, 1); test.lastLine != "" && got != test.lastLine {
				t.Errorf("last line = %q, want %q", got, test.lastLine)
			}
		})
	}
}

func TestTail(t *testing.T) {
	for content, want := range map[string]string{
		"":                            "",
		"a\nb\nc\n\n":                 "b\nc",
		"a\r\nb":                      "a\nb",
		"\x1b[2Jwiped\xff":            "[2Jwiped\uFFFD",
		strings.Repeat("long", 1<<16): strings.Repeat("long", tailBytes/4),
	} {
		path := outputFile(t)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := Tail(path, 2); got != want {
			t.Errorf("Tail of %.20q = %.20q, want %.20q", content, got, want)
		}
	}
}

func BenchmarkTree(b *testing.B) {
	p := mustStart(b, shell("exec sleep 600", ""))
	for b.Loop() {
		p.Tree()
	}
}

func BenchmarkStartKill(b *testing.B) {
	for b.Loop() {
		mustStart(b, Command{Args: []string{"sleep", "60"}}).Kill()
	}
}
