package golang_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/evidence/stacks/scan/scantest"
)

const (
	lockedTop    = "sync.runtime_SemacquireMutex(0xc1, 0x0)\n\t/go/sema.go:7 +0x1\nsync.(*Mutex).Lock(...)\n\t/go/mutex.go:9\nmain.get()\n\t/app/main.go:30 +0x1\n"
	runningBlock = "goroutine 9 [running]:\nmain.spin()\n\t/app/main.go:40 +0x1\ncreated by main.main\n\t/app/main.go:2 +0x1\n\n"
	lockedFrames = "#\t0x20\tsync.runtime_SemacquireMutex+0x24\truntime/sema.go:77\n#\t0x30\tsync.(*Mutex).Lock+0x48\tsync/mutex.go:90\n#\t0x40\tmain.get+0x2a\t/app/main.go:30\n\n"
	lockedGroup  = "40 @ 0x10 0x21 0x31 0x41 0x50\n" + lockedFrames
	sleeperGroup = "2 @ 0x10 0x61 0x71 0x50\n#\t0x60\ttime.Sleep+0x4\t/go/time.go:3\n#\t0x70\tmain.nap+0x4\t/app/main.go:9\n\n"
)

func TestExcerptsAreReadAndNeverWhole(t *testing.T) {
	locked := "goroutine 7 [semacquire]:\n" + lockedTop
	for name, c := range map[string]struct {
		text           string
		total, locking int
	}{
		"dots between":         {mainBlock + "...\n\n" + otherBlock, 2, 0},
		"dots before":          {"[...]\n" + mainBlock + otherBlock, 2, 0},
		"dots after":           {mainBlock + otherBlock + "<snip>\n", 2, 0},
		"dots among frames":    {mainBlock + locked + "…\n" + "created by main.main\n\t/app/main.go:2 +0x1\n", 2, 1},
		"prose":                {mainBlock + "and 500 more like this\n" + otherBlock, 2, 0},
		"fences":               {mainBlock + "```\nwhich waits for\n```\n" + otherBlock, 2, 0},
		"a running one":        {mainBlock + "The holder:\n\n" + runningBlock + otherBlock, 3, 0},
		"tops of stacks":       {mainBlock + locked + "\nversus\n" + otherBlock, 3, 1},
		"no first header":      {lockedTop + "\n" + mainBlock + otherBlock, 3, 1},
		"no header at all":     {lockedTop, 1, 1},
		"two without headers":  {lockedTop + "\nWhile the other is here:\n\n" + lockedTop, 2, 2},
		"a later one without":  {mainBlock + otherBlock + "That is idle.\nThis is not:\n" + lockedTop, 3, 1},
		"groups":               {lockedGroup + "...\nAnd the holder:\n" + sleeperGroup, 42, 40},
		"shortened counters":   {"40 @ 0x10 ...\n" + lockedFrames + sleeperGroup, 42, 40},
		"no counters":          {sleeperGroup + "40 @ [...]\n" + lockedFrames, 42, 40},
		"under a total":        {"goroutine profile: total 50\n40 @\n" + lockedFrames, 40, 40},
		"no count":             {lockedFrames + sleeperGroup, 3, 1},
		"rendered as headings": {strings.ReplaceAll(lockedGroup, "#\t", ""), 40, 40},
	} {
		for _, wrapping := range []string{"CRLF", "fenced", "indented", "quoted mail", "Markdown", "trimmed", "no-break spaces", "double spaced"} {
			t.Run(name+"/"+wrapping, func(t *testing.T) {
				d := parse(t, scantest.Wrappings[wrapping](c.text))
				if locking := bySite(d.Tasks.Doing(stacks.Locking))["main.get"]; d.Tasks.Count() != c.total || locking != c.locking || !d.Truncated {
					t.Errorf("%d goroutines, %d at the lock, in %+v", d.Tasks.Count(), locking, d)
				}
			})
		}
	}
}

func TestAGroupFromTwoTimesIsNotSummed(t *testing.T) {
	dumps, err := dumpfile.Read(strings.NewReader(lockedGroup + "An hour later:\n9" + lockedGroup))
	if err != nil || len(dumps) != 2 || dumps[0].Tasks.Count() != 40 || dumps[1].Tasks.Count() != 940 {
		t.Errorf("%+v, %v", dumps, err)
	}
}

func TestALogAroundAWholeDumpMakesNoExcerpt(t *testing.T) {
	race := "==================\nWARNING: DATA RACE\nRead at 0x1 by goroutine 7:" + sleeperBody + "==================\n"
	for _, other := range []string{race, lockedTop + "12:00:01 starting\n", "mapped 3 @ 0x1000\n", "Shutting down...\n"} {
		for _, form := range []string{"debug=1", "debug=2", "panic"} {
			if got := counts(t, other+realDumps()[form]); !slices.Equal(got, []int{16}) {
				t.Errorf("%s after %q: %v", form, other, got)
			}
		}
	}
}
