package retry

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// The insert dedups, but by then the notification has gone out.
func notifyThenInsert(s *orderService, o order) (receipt, error) {
	if err := s.notify(o); err != nil {
		return receipt{}, err
	}
	stored, err := s.insert(dedupInsert, o)
	if err == nil && !stored.created {
		return s.replay(o)
	}
	return stored, err
}

var earlyEffect = &fault.Fault{
	Profile: "B2",
	Cause:   rules.EffectBeforeDedup,
	Buggy:   storing(notifyThenInsert, uniqueKey),
	Fixed:   storing(insertOnce, uniqueKey),
	Expect: append([]fault.Expectation{
		fault.Both(heldRows, "0, 1"),
		fault.Both(repeatedRows, "1, 1"),
		fault.Differs(repeatedEffects, "2", "1"),
		fault.Differs(repeatedResult, "", "the first result"),
	}, raceIsSettled...),
	Lesson: fault.Lesson{
		Bug:      "The dependency is notified before the insert that detects a repeat, so each retry notifies it again.",
		Decides:  "One row, and two calls for its key at the dependency.",
		Look:     []fault.Command{fault.Rows("orders"), {Shows: "the calls", Line: `grep 'calling the dependency' "$LOG"`}},
		Tempting: "\"There is one row, so the endpoint is idempotent.\" The table is. The customer got two e-mails.",
		Limits:   "A crash between the commit and the call now loses the notification. For exactly once, write it to an outbox in the same transaction and forward the key.",
	},
}
