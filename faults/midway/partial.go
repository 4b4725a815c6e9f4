package midway

import (
	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// Each statement commits by itself, so the first stays when the second fails.
func storeApart(s *shop, id string, cost int) error {
	if first, err := s.write(s.pool, insertDelivery, id, cost); err != nil || !first {
		return err
	}
	return s.shelve(s, s.pool)
}

// One transaction stores both or neither.
func storeTogether(s *shop, id string, cost int) error {
	return s.transact(s, func(tx pgx.Tx) error {
		if first, err := s.write(tx, insertDelivery, id, cost); err != nil || !first {
			return err
		}
		return s.shelve(s, tx)
	})
}

func storing(store func(*shop, string, int) error) fault.Twin {
	return twin(store, func(p *parts) { p.store = store })
}

var partial = &fault.Fault{
	Profile:  "G",
	Cause:    rules.PartialWrite,
	Buggy:    storing(storeApart),
	Fixed:    storing(storeTogether),
	Telltale: secondWriteFails,
	Expect: []fault.Expectation{
		fault.Differs(secondWriteFails.Reads("the second write fails", measure.Outcome), "500: deliveries", "500: nothing"),
	},
	Lesson: fault.Lesson{
		Bug:      "Two writes that belong together have no transaction around them, so a failure between them leaves the first.",
		Decides:  "The request fails at its second write, and the first one's row is there.",
		Look:     []fault.Command{fault.Rows("deliveries"), fault.Rows("stock")},
		Tempting: "\"It answered 500, so nothing happened.\" An error says that the request did not finish, not that it was undone.",
		Limits:   "A transaction covers one database. A call or a file between the writes is not rolled back with them.",
	},
}
