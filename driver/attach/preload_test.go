package attach_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/attach"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/testneed"
)

// script is a running program of testdata.
type script struct {
	attach.Service
	stacks attach.Source
	input  io.WriteCloser
}

// startScript runs a command until it says that it is ready. It must end cleanly, and in silence, once its input is closed.
func startScript(t testing.TB, command ...string) script {
	dir, _ := filepath.Abs("testdata")
	folder := t.TempDir()
	if runtime.GOOS == "linux" {
		folder = filepath.Join(folder, strings.Repeat("long name ", 12))
	}
	env := append(os.Environ(), "PYTHONPATH="+dir+"/site", "PYTHONDONTWRITEBYTECODE=1", "NODE_OPTIONS=--require ./site/own.cjs")
	added, err := attach.Prepare(folder, nil, env)
	if err != nil {
		t.Fatal(err)
	}
	var complaints bytes.Buffer
	cmd := exec.Command(testneed.Program(t, command[0]), command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, slices.Concat(env, added), &complaints
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		if err := cmd.Wait(); err != nil || complaints.Len() > 0 {
			t.Errorf("the script ended with %v\n%s", err, &complaints)
		}
	})
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the script said %q", line)
	}
	s := attach.Service{PIDs: func() []int { return proc.Descendants(cmd.Process.Pid) }, Folder: folder, Dir: dir}
	return script{s, attach.Find(s), input}
}

// await takes dumps until the tasks at work are those wanted.
func (s script) await(t *testing.T, want ...string) stacks.Tasks {
	t.Helper()
	if s.stacks == nil {
		t.Fatal("no stacks")
	}
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		text, err := s.stacks(t.Context())
		dump, unread := dumpfile.Parse(text)
		if err != nil || unread != nil || dump.Truncated || len(dump.Tasks.IDs()) != dump.Tasks.Count() || bytes.Contains(text, []byte("(/")) || bytes.Contains(text, []byte("secret")) {
			t.Fatalf("%v, %v\n%s", err, unread, text)
		}
		var got []string
		for _, at := range dump.Tasks.Active().BySite() {
			got = append(got, fmt.Sprint(at.Count(), " ", at[0].Site(), " ", at[0].Doing()))
		}
		if slices.Sort(got); slices.Equal(got, want) {
			return dump.Tasks.Active()
		} else if time.Now().After(deadline) {
			t.Fatalf("got %q\nwant %q\n%s", got, want, text)
		}
	}
}

// keepsSteady checks that dumps leave the tasks their ids, and the service its descriptors.
func (s script) keepsSteady(t *testing.T, want ...string) {
	t.Helper()
	descriptors := func() int {
		open, _ := observe.Tree(s.PIDs()).Descriptors(t.Context(), "")
		return len(open.List)
	}
	first, before := s.await(t, want...), descriptors()
	for range 20 {
		if lost := first.Without(s.await(t, want...)); len(lost) > 0 {
			t.Fatalf("the task in %s has another id", lost[0].Site())
		}
	}
	// Node may not yet have closed its end of the last connection to each process.
	if after := descriptors(); after > before+len(s.PIDs()) {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

func TestPythonPreload(t *testing.T) {
	t.Parallel()
	startScript(t, "sh", "-c", testneed.Program(t, "python3")+" -W error service.py; exit").keepsSteady(t,
		"1 hashes (service.py:30) running", "2 acquires (service.py:22) waiting for a lock", "2 enters (service.py:17) waiting for a lock",
		"2 main (service.py:55) waiting on a queue or a condition", "2 produces (service.py:46) waiting for room in a queue",
		"2 sleeps (service.py:13) sleeping", "2 takes (service.py:26) waiting on a queue or a condition", "2 ticks (service.py:34) sleeping")
}

func TestNodePreload(t *testing.T) {
	t.Parallel()
	s := startScript(t, "node", "service.mjs")
	s.keepsSteady(t, "2 polls (service.mjs:15) sleeping", "2 rearms (service.mjs:14) sleeping", "2 ticks (service.mjs:11) sleeping")
	_, _ = io.WriteString(s.input, "block\n")
	s.await(t, "1 hashes (service.mjs:17) running", "1 polls (service.mjs:15) sleeping", "1 rearms (service.mjs:14) sleeping",
		"1 spins (service.mjs:16) running", "1 ticks (service.mjs:11) sleeping")
}

func TestOnlyTheListenersRuntimeCounts(t *testing.T) {
	t.Parallel()
	const (
		serve  = `import socket, sys; s = socket.create_server(("127.0.0.1", 0)); print("ready", flush=True); sys.stdin.read()`
		launch = `import subprocess, sys; subprocess.run(sys.argv[1:])`
	)
	python := testneed.Program(t, "python3")
	// With -I Python loads nothing, and so stands for a runtime that has no preload.
	if startScript(t, python, "-c", launch, python, "-I", "-c", serve).stacks != nil {
		t.Error("a launcher was taken for the service")
	}
	withChild := `import socket, subprocess, sys; s = socket.create_server(("127.0.0.1", 0)); subprocess.run(sys.argv[1:])`
	if startScript(t, python, "-I", "-c", withChild, python, "-c", serve).stacks != nil {
		t.Error("a child was taken for the service")
	}
}

func BenchmarkPreloadDump(b *testing.B) {
	for _, command := range [][]string{{"python3", "service.py"}, {"node", "service.mjs"}} {
		b.Run(command[0], func(b *testing.B) {
			s := startScript(b, command...)
			_, _ = s.stacks(b.Context())
			for b.Loop() {
				if _, err := s.stacks(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
