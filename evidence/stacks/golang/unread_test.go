package golang_test

import (
	"strings"
	"testing"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan/scantest"
)

const (
	mainBlock   = "goroutine 1 [select]:\nmain.main()\n\t/app/main.go:5 +0x1\n\n"
	sleeperBody = "\ntime.Sleep(0x1)\n\t/go/time.go:3 +0x1\nmain.nap()\n\t/app/main.go:9 +0x1\ncreated by main.main in goroutine 1\n\t/app/main.go:4 +0x1\n\n"
	otherBlock  = "goroutine 8 [select]:\nmain.work()\n\t/app/main.go:20 +0x1\ncreated by main.main in goroutine 1\n\t/app/main.go:3 +0x1\n\n"
)

func threeGoroutines(lastHeader string) string {
	return mainBlock + otherBlock + lastHeader + sleeperBody
}

func TestAGoroutineWithAnUnreadableHeaderIsCounted(t *testing.T) {
	for _, header := range []string{"goroutine 7 [sleep] <pool a>:", "goroutine 7 [sleep] {a: \"b}:", "goroutine 7 (sleep):", "task seven:"} {
		odd := header + sleeperBody
		places := map[string]string{"after main": mainBlock + odd + otherBlock, "last": threeGoroutines(header)}
		if strings.HasPrefix(header, "goroutine 7 [") {
			places["first"] = odd + mainBlock + otherBlock
		}
		for place, text := range places {
			for wrapping, wrap := range map[string]func(string) string{
				"plain": strings.Clone, "timestamps": scantest.Wrappings["timestamps"], "journald": scantest.Wrappings["journald"], "docker": scantest.Wrappings["docker"], "zap": scantest.Wrappings["zap"],
			} {
				d := parse(t, wrap(text))
				if sleeping := bySite(d.Tasks.Doing(stacks.Sleeping)); d.Tasks.Count() != 3 || sleeping["main.nap"] != 1 || d.Unread != 1 || !d.Truncated {
					t.Errorf("%q, %s, %s: %d goroutines, asleep %v, in %+v", header, place, wrapping, d.Tasks.Count(), sleeping, d)
				}
			}
		}
	}
}

func TestWhatOnlyResemblesAGoroutineIsNotCounted(t *testing.T) {
	for name, text := range map[string]string{
		"a mention between goroutines": mainBlock + "goroutine 7 [worker] started\n" + otherBlock,
		"a mention among frames":       mainBlock + strings.Replace(otherBlock, "created by", "goroutine 7 [worker] started\ncreated by", 1),
		"ancestors":                    mainBlock + strings.TrimSuffix(otherBlock, "\n") + "[originating from goroutine 1]:" + sleeperBody,
		"a race report":                mainBlock + otherBlock + "==================\nWARNING: DATA RACE\nRead at 0x1 by goroutine 7:" + sleeperBody,
	} {
		if d := parse(t, text); d.Tasks.Count() != 2 || d.Unread != 0 || d.Truncated {
			t.Errorf("%s: %d goroutines in %+v", name, d.Tasks.Count(), d)
		}
	}
}

func TestARunningGoroutineWithAnUnreadableHeaderIsCounted(t *testing.T) {
	d := parse(t, mainBlock+"goroutine 7 [running] <a>:\n\tgoroutine running on other thread; stack unavailable\n"+
		"created by main.main in goroutine 1\n\t/app/main.go:4 +0x1\n\n"+otherBlock)
	if d.Tasks.Count() != 3 || d.Unread != 1 {
		t.Errorf("%d goroutines in %+v", d.Tasks.Count(), d)
	}
}
