// Package proctest helps tests that kill a process and look at what it leaves.
package proctest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const roleVariable = "DIAGLAB_TEST_VICTIM"

// Eventually waits until holds does, and fails the test if that takes 20 seconds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// Main is a TestMain. In a copy of the test binary made by StartVictim it calls act instead of
// the tests, reports the line that act returns, and waits to be killed.
func Main(m *testing.M, act func(arg string) (string, error)) {
	arg, isVictim := os.LookupEnv(roleVariable)
	if !isVictim {
		m.Run()
		return
	}
	line, err := act(arg)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(line)
	_, _ = io.Copy(io.Discard, os.Stdin) // until the test ends, at the latest
	os.Exit(0)
}

// Victim is a copy of the test binary that stands in for diaglab.
type Victim struct {
	Report string // what its act returned
	PID    int

	cmd *exec.Cmd
}

// StartVictim starts a victim and waits for its report.
func StartVictim(t testing.TB, arg string) *Victim {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+arg)
	cmd.Stderr = os.Stderr
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if inErr != nil || outErr != nil {
		t.Fatal(inErr, outErr)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	v := &Victim{PID: cmd.Process.Pid, cmd: cmd}
	t.Cleanup(v.Kill)
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("the victim gave no report: %v", err)
	}
	v.Report = strings.TrimSuffix(line, "\n")
	return v
}

// Kill is kill -9, and waits for the victim to die.
func (v *Victim) Kill() {
	_ = v.cmd.Process.Kill()
	_ = v.cmd.Wait()
}
