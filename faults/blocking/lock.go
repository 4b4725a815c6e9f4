package blocking

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The deferred unlock covers the slow recount as well as the assignment.
func recountUnderLock(s *shop) error {
	s.stock.Lock()
	defer s.stock.Unlock()
	s.level = s.recount()
	return nil
}

// The lock covers only the assignment.
func recountThenPublish(s *shop) error {
	level := s.recount()
	s.stock.Lock()
	defer s.stock.Unlock()
	s.level = level
	return nil
}

var heldLock = &fault.Fault{
	Profile: "A4",
	Cause:   rules.LockHeldAcrossWait,
	Buggy:   offloading(recountUnderLock, checkHealth),
	Fixed:   offloading(recountThenPublish, checkHealth),
	Expect: append([]fault.Expectation{
		fault.Differs(measure.Goroutines("health waiting in Lock", inWindow, "sync.(*Mutex).Lock", "checkHealth"), "1", "0"),
		fault.Differs(measure.Goroutines("recounts asleep at once", inWindow, "time.Sleep", ".recount"), "1", "2"),
	}, recovers...),
	Lesson: fault.Lesson{
		Bug:      "A mutex that health needs is held across slow work.",
		Decides:  "Health has a worker, and that worker is in Lock. One goroutine in the same code is past the Lock and asleep. When it wakes, health recovers.",
		Look:     []fault.Command{fault.States},
		Tempting: "\"The biggest group of goroutines is the culprit.\" Those are the waiters. Nothing marks a holder: look for the one that is inside the same function and not in Lock.",
		Limits:   "Two recounts may now run at once, and the later to finish wins. If that matters, serialise them with a lock that health does not take.",
		Reports:  []string{"hashicorp/consul#8504"},
	},
}
