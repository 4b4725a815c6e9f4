package capture_test

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/capture"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/internal/testneed"
)

const idlePython = `
import sys, threading, time
def rest(): resting.set(); time.sleep(600)
resting = threading.Event()
threading.Thread(target=rest, name="GET /?token=hunter2", daemon=True).start()
resting.wait()
print("ready", flush=True)
sys.stdin.read()`

func TestStacksByProcessID(t *testing.T) {
	for _, c := range []struct {
		needs   string
		command []string
		// at is the function in which a thread waits, or empty for a process that gives no stacks.
		at string
	}{
		{"javac", []string{"java", "../attach/testdata/Idle.java"}, "Idle.rest"},
		{"py-spy", []string{"python3", "-c", idlePython}, "rest"},
		{"sh", []string{"sh", "-c", "echo ready; cat"}, ""},
	} {
		t.Run(c.command[0], func(t *testing.T) {
			testneed.Program(t, c.needs)
			cmd := exec.CommandContext(t.Context(), c.command[0], c.command[1:]...)
			in, _ := cmd.StdinPipe()
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			bundle, err := capture.Take(t.Context(), capture.Options{PID: cmd.Process.Pid, Snapshots: 2, Every: time.Millisecond}, func(int) {})
			in.Close()
			if ended := cmd.Wait(); err != nil || ended != nil {
				t.Fatalf("the capture ended with %v, and the process with %v", err, ended)
			}
			dumps := bundle.Observations.Of(evidence.KindStacks)
			if (len(dumps) == 2) != (c.at != "") {
				t.Fatalf("got %d dumps", len(dumps))
			}
			for _, o := range dumps {
				there := o.Stacks.Dump.Tasks.Where(func(g *stacks.Group) bool { return g.Site().Func == c.at })
				if text := string(o.Stacks.Text); len(there) == 0 || strings.Contains(text, "hunter2") {
					t.Errorf("want a thread in %s, and not its name:\n%s", c.at, text)
				}
			}
		})
	}
}
