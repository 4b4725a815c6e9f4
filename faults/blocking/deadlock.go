package blocking

import (
	"sync"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// Each kind of adjustment starts with the lock that it cares about most.
func lockInEitherOrder(s *shop) error {
	if s.isRestock() {
		return s.adjust(&s.stock, &s.prices)
	}
	return s.adjust(&s.prices, &s.stock)
}

// Prices before stock, whatever the adjustment.
func lockInOneOrder(s *shop) error {
	return s.adjust(&s.prices, &s.stock)
}

// isRestock holds for every other request.
func (s *shop) isRestock() bool { return s.requests.Add(1)%2 == 1 }

func (s *shop) adjust(first, second *sync.Mutex) error {
	first.Lock()
	defer first.Unlock()
	if err := s.render(); err != nil {
		return err
	}
	second.Lock()
	defer second.Unlock()
	s.level++
	return nil
}

var deadlock = &fault.Fault{
	Profile: "A6",
	Cause:   rules.LockDeadlock,
	Killed:  true,
	Buggy:   offloading(lockInEitherOrder, checkHealth),
	Fixed:   offloading(lockInOneOrder, checkHealth),
	Expect: append([]fault.Expectation{
		fault.Differs(measure.Goroutines("adjustments still in Lock", afterWindow, "sync.(*Mutex).Lock", ".adjust"), "2", "0"),
		fault.Both(measure.Goroutines("holders still at work", afterWindow, "time.Sleep", ".adjust"), "0"),
	}, neverRecovers...),
	Lesson: fault.Lesson{
		Bug:      "Two code paths take the same two locks in opposite orders. When they overlap, each holds what the other waits for.",
		Decides:  "There are waiters in Lock and no holder at work, and a second dump shows the same goroutines in the same places. Health never recovers.",
		Look:     []fault.Command{fault.States, {Shows: "the same again, later", Line: `sleep 5; curl -s "$PPROF/goroutine?debug=2"`}},
		Tempting: "\"Go would have reported a deadlock.\" The runtime does so only when every goroutine is asleep, and a server's listener never is.",
		Limits:   "Adjustments now run one after the other. Nothing enforces the order, so the next code path can break it again.",
		Reports:  []string{"hashicorp/vault#12601", "erigontech/erigon#16680"},
	},
}
