package retry

import (
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The mutex makes the look and the insert one step, within this process.
func lookThenInsert(s *orderService, o order) (receipt, error) {
	s.guard.Lock()
	defer s.guard.Unlock()
	if first, err := s.replay(o); !errors.Is(err, pgx.ErrNoRows) {
		return first, err
	}
	return insertEveryTime(s, o)
}

var race = &fault.Fault{
	Profile: "B3",
	Cause:   rules.CheckThenInsert,
	Buggy:   storing(lookThenInsert, plainKey),
	Fixed:   storing(insertOnce, uniqueKey),
	FixOnly: []string{"isRepeat"},
	Expect: []fault.Expectation{
		fault.Both(heldRows, "0, 1"),
		fault.Both(repeatedRows, "1, 1"),
		fault.Differs(repeatedResult, "", "the first result"),
		fault.Both(measure.Waiting("attempts at once in the database", raced), "2"),
		fault.Differs(racedInserts, "1 and 1", "1 and 0"),
		fault.Differs(racedRows, "2", "1"),
	},
	Lesson: fault.Lesson{
		Bug:      "The service looks for the key and then inserts it. A mutex guards the gap in one process, and nothing guards it between two.",
		Decides:  "A repeat after a success adds nothing, but two attempts that overlap on two instances leave two rows.",
		Look:     []fault.Command{fault.Sessions, fault.Rows("orders")},
		Tempting: "\"We tested retries, and it has a lock.\" The tests ran one instance. An uncommitted row is invisible to the other's look.",
		Limits:   "The constraint cannot be added while duplicates are in the table. The losing attempt waits for the winner's commit.",
	},
}
