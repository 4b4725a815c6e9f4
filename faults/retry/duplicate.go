package retry

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The key is stored, in a column that is not UNIQUE, and never looked at.
func insertEveryTime(s *orderService, o order) (receipt, error) {
	stored, err := s.insert(plainInsert, o)
	if err != nil {
		return stored, err
	}
	return stored, s.notify(o)
}

// The key is UNIQUE, and the insert is ON CONFLICT (key) DO NOTHING.
func insertOnce(s *orderService, o order) (receipt, error) {
	stored, err := s.insert(dedupInsert, o)
	if err != nil {
		return stored, err
	}
	if !stored.created {
		return s.replay(o)
	}
	return stored, s.notify(o)
}

var duplicate = &fault.Fault{
	Profile: "B",
	Cause:   rules.DuplicateWrite,
	Buggy:   storing(insertEveryTime, plainKey),
	Fixed:   storing(insertOnce, uniqueKey),
	FixOnly: []string{"isRepeat"},
	Expect: []fault.Expectation{
		fault.Differs(heldRows, "0, 2", "0, 1"),
		fault.Differs(repeatedRows, "1, 2", "1, 1"),
		fault.Differs(repeatedResult, "another result", "the first result"),
		fault.Both(measure.Waiting("attempts at once in the database", raced), "2"),
		fault.Differs(racedInserts, "1 and 1", "1 and 0"),
		fault.Differs(racedRows, "2", "1"),
		fault.Differs(changedAnswer, "", "422"),
	},
	Lesson: fault.Lesson{
		Bug:      "The timeout ends the reply, not the transaction, and nothing stops one key from being stored twice.",
		Decides:  "504, no row, 504, and then two rows. A repeat after a plain success duplicates too, so no race is needed.",
		Look:     []fault.Command{fault.Rows("orders"), fault.Sessions},
		Tempting: "\"It timed out and there was no row, so it failed.\" The write was still waiting, and committed after the 504. A timeout means that the outcome is unknown.",
		Limits:   "The client still gets its 504s and must retry with the same key. A new key for each try defeats it, and so does deleting old keys too soon.",
		Reports:  []string{"lib/pq#939", "golang/go#11978"},
	},
}
