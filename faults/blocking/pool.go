package blocking

import (
	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// lookUp asks the pool for a connection while the transaction holds one.
func lookUpInsideTransaction(s *shop) error {
	return pgx.BeginFunc(s.Life, s.pool, func(tx pgx.Tx) error {
		s.recount()
		if err := lookUp(s); err != nil {
			return err
		}
		return s.record(tx)
	})
}

// One connection at a time, and none across the slow work.
func lookUpBeforeTransaction(s *shop) error {
	s.recount()
	if err := lookUp(s); err != nil {
		return err
	}
	return pgx.BeginFunc(s.Life, s.pool, s.record)
}

func lookUp(s *shop) error {
	_, err := s.pool.Exec(s.Life, service.Ping)
	return err
}

func checkDatabaseToo(s *shop) error {
	if err := checkHealth(s); err != nil {
		return err
	}
	return lookUp(s)
}

func (s *shop) record(tx pgx.Tx) error {
	_, err := tx.Exec(s.Life, "select txid_current()")
	return err
}

var nestedAcquire = &fault.Fault{
	Profile:  "A5",
	Cause:    rules.NestedPoolAcquire,
	Database: true,
	Buggy:    offloading(lookUpInsideTransaction, checkDatabaseToo),
	Fixed:    offloading(lookUpBeforeTransaction, checkDatabaseToo),
	Expect: append([]fault.Expectation{
		fault.Differs(measure.InTransaction("sessions idle in transaction", afterWindow), "2", "0"),
		fault.Differs(measure.Goroutines("their holders in Acquire", afterWindow, "pgxpool.(*Pool).Acquire", "pgx/v5.BeginFunc"), "2", "0"),
	}, neverRecovers...),
	Lesson: fault.Lesson{
		Bug:      "A helper queries through the pool while its caller's transaction holds a connection. With as many requests as connections, each waits for another's.",
		Decides:  "Every session is idle in transaction, and the goroutines that hold them are in the pool's Acquire. Neither source alone names the cause.",
		Look:     []fault.Command{fault.Sessions, fault.Stacks},
		Tempting: "\"The pool is too small.\" A larger pool takes more requests at once to hang in the same way. The database itself is idle.",
		Limits:   "The lookup is now outside the transaction and may be stale by the commit. If it must not be, run it through the transaction.",
		Reports:  []string{"coder/coder#10618", "openfga/openfga#2422", "syncthing/syncthing#10842"},
	},
}
