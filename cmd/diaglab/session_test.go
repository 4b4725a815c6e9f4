package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// place is a working folder and a TMPDIR of one test's own.
type place struct {
	t        *testing.T
	dir, tmp string
	env      []string
}

func newPlace(t *testing.T) *place {
	t.Helper()
	// Not t.TempDir: as root, PostgreSQL's user must be able to get in.
	tmp, err := os.MkdirTemp("", "place")
	if err == nil {
		err = os.Chmod(tmp, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(tmp) })
	return &place{t: t, dir: t.TempDir(), tmp: tmp}
}

func (p *place) write(name, content string) {
	p.t.Helper()
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p *place) glob(root string, pattern string) []string {
	matches, _ := filepath.Glob(filepath.Join(root, pattern))
	return matches
}

// logged is all that the services running now have printed.
func (p *place) logged() string {
	var all []byte
	for _, path := range p.glob(p.tmp, "*/*/output") {
		text, _ := os.ReadFile(path)
		all = append(all, text...)
	}
	return string(all)
}

// running is one started command.
type running struct {
	*place
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	done           chan struct{}
	// seen has every descendant that has been found so far.
	seen []int
}

func (p *place) command(args ...string) *running {
	r := &running{place: p, cmd: exec.Command(args[0], args[1:]...), done: make(chan struct{})}
	r.cmd.Dir, r.cmd.Env = p.dir, slices.Concat(os.Environ(), []string{"TMPDIR=" + p.tmp}, p.env)
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	return r
}

func (r *running) start() *running {
	r.t.Helper()
	if err := r.cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	go func() { _ = r.cmd.Wait(); close(r.done) }()
	r.t.Cleanup(func() { _ = r.cmd.Process.Kill(); <-r.done })
	return r
}

func (p *place) start(args ...string) *running { return p.command(args...).start() }

func (r *running) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// wait gives the exit status, and fails the test if the command hangs.
func (r *running) wait() int {
	r.t.Helper()
	select {
	case <-r.done:
	case <-time.After(90 * time.Second):
		r.t.Fatalf("%v hangs", r.cmd.Args)
	}
	return r.cmd.ProcessState.ExitCode()
}

func (r *running) mustExit(status int) *running {
	r.t.Helper()
	if got := r.wait(); got != status {
		r.t.Fatalf("%v: exit status %d, want %d\n%s%s", r.cmd.Args, got, status, &r.stdout, &r.stderr)
	}
	return r
}

func (r *running) signal(sig syscall.Signal) { _ = r.cmd.Process.Signal(sig) }

// descendant finds the first whose command line has the text, or 0.
func (r *running) descendant(text string) int {
	found := 0
	for _, pid := range proc.Descendants(r.cmd.Process.Pid) {
		r.seen = append(r.seen, pid)
		if line, _ := (&process.Process{Pid: int32(pid)}).Cmdline(); found == 0 && strings.Contains(line, text) {
			found = pid
		}
	}
	return found
}

func (r *running) leavesNoProcess() {
	r.t.Helper()
	proctest.Eventually(r.t, "its processes are gone", func() bool {
		return !slices.ContainsFunc(r.seen, func(pid int) bool { return len(proc.Descendants(pid)) > 0 })
	})
}

func (p *place) leavesNoFile() {
	p.t.Helper()
	if left := p.glob(p.tmp, "*"); len(left) > 0 {
		p.t.Errorf("left behind: %v", left)
	}
}
