package lease

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The early return, which every disconnect takes, skips the Rollback.
func rollBackAtTheEnd(f *feed, s *stream) error {
	tx, err := f.snapshot()
	if err != nil {
		return err
	}
	if err := pumpTicks(f, s); err != nil {
		return err
	}
	return tx.Rollback(f.Life)
}

// Deferred, and under a context that the client cannot cancel.
func rollBackOnEveryPath(f *feed, s *stream) error {
	tx, err := f.snapshot()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(f.Life) }()
	return pumpTicks(f, s)
}

// snapshot opens the transaction that keeps an export consistent.
func (f *feed) snapshot() (pgx.Tx, error) {
	tx, err := f.pool.BeginTx(f.Life, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	if err == nil {
		f.Reclaim(func() { _ = tx.Rollback(context.Background()) })
	}
	return tx, err
}

var openTransaction = &fault.Fault{
	Profile:  "C5",
	Cause:    rules.ConnectionNotReturned,
	Database: true,
	Buggy:    pumping(rollBackAtTheEnd),
	Fixed:    pumping(rollBackOnEveryPath),
	Expect: []fault.Expectation{
		fault.Differs(measure.InTransaction("sessions idle in transaction at the end", lastRound), "6", "0"),
		noHandlerLeft, alwaysServed,
	},
	Lesson: fault.Lesson{
		Bug:      "The path that a disconnect takes returns without Rollback, so the connection never goes back to the pool.",
		Decides:  "One more session idle in transaction for each disconnect, and no goroutine that could be holding it.",
		Look:     []fault.Command{fault.Sessions, fault.Stacks},
		Tempting: "\"Cancelling the context rolls it back.\" database/sql does that; pgxpool does not. And \"idle in transaction\" alone names no cause: a live holder would look the same.",
		Limits:   "Each live stream still holds a connection and an old snapshot, which keeps vacuum back.",
		Reports:  []string{"upper/db#340"},
	},
}
