package lease

import (
	"os"
	"path/filepath"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The stream's index is still in the folder, so this fails every time.
func deleteAndHope(_ *leases, dir string) {
	os.Remove(dir)
}

// retryDeletes works through these after each stream, and at the stop.
func deleteOrRemember(l *leases, dir string) {
	if err := os.Remove(dir); err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.undeleted[dir] = err
	}
}

func indexOf(taken *lease) string { return filepath.Join(taken.dir, "index") }

// discarding is a twin whose streams keep an index that outlasts the lease by a moment.
func discarding(discard func(*leases, string)) fault.Twin {
	return twin(discard, func(f *feed) { f.pump, f.discard = pumpIndexed, discard })
}

func pumpIndexed(f *feed, s *stream) error {
	if err := os.WriteFile(indexOf(s.lease), nil, 0o600); err != nil {
		return err
	}
	return pumpTicks(f, s)
}

var failedCleanup = &fault.Fault{
	Profile: "C4",
	Cause:   rules.CleanupFailed,
	Buggy:   discarding(deleteAndHope),
	Fixed:   discarding(deleteOrRemember),
	FixOnly: []string{"undeleted", "retryDeletes"},
	Expect: []fault.Expectation{
		fault.Both(measure.Counter("capacity is back: free permits", lastRound, "permits"), "2"),
		fault.Both(openLeaseFiles("other leases are released: open files", lastRound), "0"),
		fault.Differs(measure.Files("the disk is clean: entries left", lastRound), "6", "0"),
		alwaysServed,
	},
	Lesson: fault.Lesson{
		Bug:      "Deleting a lease's folder fails because it is not yet empty. The error is dropped, and nothing remembers the path.",
		Decides:  "Temporary entries grow with each stream, while descriptors do not and every round is served.",
		Look:     []fault.Command{fault.Files, fault.Descriptors},
		Tempting: "\"Capacity came back, so the lease was cleaned up.\" Free permits, closed files and a clean disk are three separate things.",
		Limits:   "The list of failed deletes is in memory, so a crash loses it. Sweep the folder at start-up as well.",
	},
}
