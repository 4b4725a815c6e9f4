package classify_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/internal/testneed"
)

func TestIncidentsOfAJVM(t *testing.T) {
	testneed.Program(t, "java")
	testneed.Program(t, "jstack")
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "testdata/Incidents.java")
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	dump, err := exec.Command("jstack", "-l", fmt.Sprint(cmd.Process.Pid)).Output()
	check(t, err)

	a := analyze(t, dump)
	checkInvariants(t, a)
	var got []string
	for _, s := range a.Suspects {
		got = append(got, fmt.Sprint(s.Cause, " ", strings.TrimPrefix(s.Func, "shop.Incidents."), " ", s.Count))
	}
	want := []string{
		"blocking-on-shared-executor onEvent 1", "lock-deadlock transfer 2", "lock-deadlock tryBoth 2",
		"lock-held-across-wait refresh 6", "slots-exhausted admit 5", "slots-exhausted assemble 2",
	}
	// The waits that have a time limit will end, so only the other cycle is a finding.
	proved := len(a.Findings) == 1 && a.Findings[0].Cause == rules.LockDeadlock && a.Findings[0].Location.Func == "shop.Incidents.transfer"
	if slices.Sort(got); !slices.Equal(got, want) || !proved || a.Runtime != stacks.JVM || a.Goroutines != 0 {
		t.Errorf("got %q\n%s", got, text(t, a))
	}
}
