package classify_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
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

// lockGraph writes a dump in which thread i holds lock i and, unless wants[i] is negative, waits for that lock.
func lockGraph(wants []int) []byte {
	dump := []byte("Full thread dump OpenJDK 64-Bit Server VM (17+35 mixed mode):\n")
	for i, wanted := range wants {
		state, top := "TIMED_WAITING (sleeping)", "\tat java.lang.Thread.sleep(Native Method)\n\tat shop.Job.pause(Job.java:3)\n"
		if wanted >= 0 {
			state, top = "BLOCKED (on object monitor)", fmt.Sprintf("\tat shop.Job.enter(Job.java:7)\n\t- waiting to lock <0x%x> (a java.lang.Object)\n", 0x100+wanted)
		}
		dump = fmt.Appendf(dump, "\n\"job %d\" #%d prio=5 tid=0x%x nid=0x1 waiting\n   java.lang.Thread.State: %s\n%s\tat shop.Job.step%d(Job.java:9)\n\t- locked <0x%x> (a java.lang.Object)\n",
			i, i+2, 0x1000+i, state, top, i, 0x100+i)
	}
	return append(dump, "\nJNI global refs: 1, weak refs: 0\n"...)
}

func TestNamedLocksAreAFindingOnlyInACycle(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 13))
	for range 300 {
		wants, cycle := make([]int, 2+random.IntN(40)), false
		for i := range wants {
			if wants[i] = random.IntN(len(wants)+4) - 4; wants[i] == i {
				wants[i] = -1
			}
		}
		for at := range wants {
			for step := 0; step < len(wants) && at >= 0; step++ {
				at = wants[at]
			}
			cycle = cycle || at >= 0
		}
		a := analyze(t, lockGraph(wants))
		if checkInvariants(t, a); (len(a.Findings) > 0) != cycle {
			t.Fatalf("%v has a cycle: %v\n%s", wants, cycle, text(t, a))
		}
	}
}
