package overlap

import (
	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The payer's row is locked first, so two payments in opposite directions each hold what the other needs.
func payPayerFirst(s *office, from, to, amount int) error {
	return s.book(entry{from, -amount}, entry{to, amount})
}

// The lower id is locked first, whoever pays.
func payInOrderOfID(s *office, from, to, amount int) error {
	if to < from {
		return s.book(entry{to, amount}, entry{from, -amount})
	}
	return s.book(entry{from, -amount}, entry{to, amount})
}

type entry struct{ account, amount int }

// book changes the accounts in the order given. Each stays locked until the commit.
func (s *office) book(entries ...entry) error {
	return pgx.BeginFunc(s.Life, s.pool, func(tx pgx.Tx) error {
		for _, e := range entries {
			if _, err := tx.Exec(s.Life, s.SQL("update accounts set balance = balance + $1 where id = $2"), e.amount, e.account); err != nil {
				return err
			}
			s.linger()
		}
		return nil
	})
}

func paying(pay func(*office, int, int, int) error) fault.Twin {
	return twin(pay, func(p *parts) { p.pay = pay })
}

var deadlock = &fault.Fault{
	Profile:  "H3",
	Cause:    rules.DatabaseDeadlock,
	Buggy:    paying(payPayerFirst),
	Fixed:    paying(payInOrderOfID),
	Telltale: paymentInBetween,
	Expect: []fault.Expectation{
		fault.Differs(paymentInBetween.Reads("one pays between the other's two writes", measure.Replies), "200 and 500", "200 and 200"),
	},
	Lesson: fault.Lesson{
		Bug:      "Two transactions lock the same two rows in opposite orders. The server ends one of them, and its client gets the error.",
		Decides:  "The second request waits for the first, and then one statement fails with SQLSTATE 40P01. Neither order fails.",
		Look:     []fault.Command{fault.Sessions, fault.Rows("accounts")},
		Tempting: "\"The rows are right, so nothing is wrong.\" The rollback keeps them right. A valid request still failed, after both had stood still for deadlock_timeout.",
		Limits:   "The order must hold everywhere, also for the locks that foreign keys and triggers take. Retry 40P01 all the same.",
		Reports:  []string{"os-autoinst/openQA#4952", "juicedata/juicefs#2104"},
	},
}
