package attach_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/attach"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/testneed"
)

// startIdle runs a program that says "ready". When the test ends it must still be alive, and have said nothing more.
func startIdle(t *testing.T, command ...string) attach.Service {
	cmd := exec.Command(command[0], command[1:]...)
	in, _ := cmd.StdinPipe()
	pipe, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	t.Cleanup(func() {
		in.Close()
		more, _ := io.ReadAll(out)
		if err := cmd.Wait(); err != nil || len(more) > 0 {
			t.Errorf("the program ended with %v, and said %.200q", err, more)
		}
	})
	if line, err := out.ReadString('\n'); line != "ready\n" {
		t.Fatalf("the program said %q: %v", line, err)
	}
	return attach.Service{PIDs: func() []int { return proc.Descendants(cmd.Process.Pid) }, Folder: t.TempDir()}
}

func TestStacksOfAJVM(t *testing.T) {
	classes := t.TempDir()
	if out, err := exec.Command(testneed.Program(t, "javac"), "-d", classes, "testdata/Idle.java").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("CLASSPATH", classes)
	options := filepath.Join(classes, "options")
	if err := os.WriteFile(options, []byte("-XX:+DisableAttachMechanism"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		command []string
		// asleep counts the threads in Idle.rest. With none there must be no stacks.
		asleep int
	}{
		"plain":                  {[]string{"java", "Idle"}, 1},
		"behind a script":        {[]string{"sh", "-c", "java Idle; exit $?"}, 1},
		"without counters":       {[]string{"java", "-XX:-UsePerfData", "Idle"}, 1},
		"virtual threads":        {[]string{cmp.Or(os.Getenv("DIAGLAB_TEST_NEWEST_JAVA"), "the java that DIAGLAB_TEST_NEWEST_JAVA names"), "Idle"}, 2},
		"without signals":        {[]string{"java", "-Xrs", "Idle"}, 0},
		"forbidden":              {[]string{"java", "@" + options, "Idle"}, 0},
		"forbidden, no counters": {[]string{"java", "@" + options, "-XX:-UsePerfData", "Idle"}, 0},
		"no JVM":                 {[]string{"sh", "-c", "echo ready; cat"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			testneed.Program(t, c.command[0])
			service := startIdle(t, c.command...)
			source := attach.Find(service)
			if (source != nil) != (c.asleep > 0) {
				t.Fatalf("has stacks: %t", source != nil)
			}
			if source != nil {
				checkIdleDumps(t, source, c.asleep)
			}
			for _, pid := range service.PIDs() {
				if left, _ := filepath.Glob(fmt.Sprintf("/tmp/.*_pid%d", pid)); len(left) > 0 && name != "without signals" {
					t.Errorf("%s is left", left)
				}
			}
		})
	}
}

func checkIdleDumps(t *testing.T, source attach.Source, asleep int) {
	var dumps [2]*stacks.Dump
	for i := range dumps {
		text, err := source(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, private := range []string{"zelda", "lovelace", "hunter2"} {
			if strings.Contains(string(text), private) {
				t.Errorf("the dump has %q:\n%s", private, text)
			}
		}
		if dumps[i], err = dumpfile.Parse(text); err != nil {
			t.Fatal(err)
		}
		resting := dumps[i].Tasks.Doing(stacks.Sleeping).Where(func(g *stacks.Group) bool { return g.Site().Func == "Idle.rest" })
		if resting.Count() != asleep || dumps[i].Truncated || len(dumps[i].Tasks.With(stacks.Main)) != 1 {
			t.Fatalf("want a whole dump with main and %d threads asleep:\n%s", asleep, text)
		}
	}
	if relation, _ := stacks.Diff(dumps[0], dumps[1]); relation == stacks.OtherProcess || relation == stacks.Unproven {
		t.Errorf("the dumps relate as %d", relation)
	}
}
