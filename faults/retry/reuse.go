package retry

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// Unlike replay, find does not compare the order with the stored one.
func insertOrReturnFirst(s *orderService, o order) (receipt, error) {
	stored, err := s.insert(dedupInsert, o)
	if err != nil {
		return stored, err
	}
	if !stored.created {
		return s.find(o)
	}
	return stored, s.notify(o)
}

var swallowed = &fault.Fault{
	Profile: "B4",
	Cause:   rules.KeyReuseSwallowed,
	Buggy:   storing(insertOrReturnFirst, uniqueKey),
	Fixed:   storing(insertOnce, uniqueKey),
	Expect: append([]fault.Expectation{
		fault.Both(heldRows, "0, 1"),
		fault.Both(repeatedRows, "1, 1"),
		fault.Differs(repeatedResult, "", "the first result"),
		fault.Differs(changedAnswer, "200", "422"),
		fault.Both(changedRows, "unchanged"),
	}, raceIsSettled...),
	Lesson: fault.Lesson{
		Bug:      "Any conflict on the key is taken for a retry. A different order under a used key gets a success, and is dropped.",
		Decides:  "The changed body gets 200, and the rows hash as they did before.",
		Look:     []fault.Command{fault.Rows("orders")},
		Tempting: "\"No duplicates, so all is well.\" The customer who corrected the quantity was told that it had worked.",
		Limits:   "The client must handle the 422 and choose a new key. Only the fields that are stored can be compared.",
	},
}
