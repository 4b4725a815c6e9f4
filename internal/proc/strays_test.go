package proc

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// sleeper is a process in a session of its own, which the test ends if nothing else does.
func sleeper(t *testing.T, start func(*exec.Cmd) error) int {
	cmd := exec.Command("sleep", "60")
	cmd.Env, cmd.SysProcAttr = os.Environ(), &syscall.SysProcAttr{Setsid: true}
	if err := start(cmd); err != nil {
		t.Error(err)
		return 0
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func TestKillStraysEndsOnlyItsOwnMark(t *testing.T) {
	ours, theirs := NewMark(), NewMark()
	const each = 8
	doomed, spared := make(chan int, each), make(chan int, 2*each)
	for range each {
		go func() { doomed <- sleeper(t, ours.start) }()
		go func() { spared <- sleeper(t, theirs.start) }()
		go func() { spared <- sleeper(t, Mark(0).start) }()
	}
	wantAlive := map[int]bool{}
	for range each {
		wantAlive[<-doomed], wantAlive[<-spared], wantAlive[<-spared] = false, true, true
	}
	ours.KillStrays()
	Mark(0).KillStrays()
	for pid, want := range wantAlive {
		if alive(pid) != want {
			t.Errorf("process %d: alive is %t, want %t", pid, !want, want)
		}
	}
}

// This is how macOS knows a daemon.
func TestTheMarkCanTravelInTheEnvironment(t *testing.T) {
	m := NewMark()
	pid := sleeper(t, m.startWithVariable)
	proctest.Eventually(t, "the mark shows", func() bool { return m.inEnvironmentOf(pid) })
	if NewMark().inEnvironmentOf(pid) || m.inEnvironmentOf(os.Getpid()) {
		t.Error("the mark is found where it is not")
	}
}
