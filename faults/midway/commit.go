package midway

import (
	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The result is unnamed, so it is settled before the deferred commit runs.
func dropCommitError(s *shop, work func(pgx.Tx) error) error {
	tx, err := s.pool.Begin(s.Life)
	if err != nil {
		return err
	}
	defer func() { err = s.finish(tx, err) }()
	err = work(tx)
	return err
}

// The commit comes first, and its result is the answer.
func returnCommitError(s *shop, work func(pgx.Tx) error) error {
	tx, err := s.pool.Begin(s.Life)
	if err != nil {
		return err
	}
	return s.finish(tx, work(tx))
}

// finish commits, unless the work has failed.
func (s *shop) finish(tx pgx.Tx, failure error) error {
	if failure == nil {
		return s.commit(tx)
	}
	_ = tx.Rollback(s.Life) // If this fails too, the connection is gone, and the transaction with it.
	return failure
}

func transacting(transact func(*shop, func(pgx.Tx) error) error) fault.Twin {
	return twin(transact, func(p *parts) { p.transact = transact })
}

var droppedCommit = &fault.Fault{
	Profile:  "G2",
	Cause:    rules.AcknowledgedWriteLost,
	Buggy:    transacting(dropCommitError),
	Fixed:    transacting(returnCommitError),
	Telltale: commitFails,
	Expect: []fault.Expectation{
		fault.Differs(commitFails.Reads("the commit fails, and it claims what is not stored", func(t *evidence.Trial) string {
			return measure.YesNo(t.Replies[0].OK() && len(t.State) == 0)
		}), "yes", "no"),
	},
	Lesson: fault.Lesson{
		Bug:      "The commit is deferred, and its error goes to a variable that nobody reads again. The client is told of a write that was rolled back.",
		Decides:  "The commit fails, the reply is 200, and no row has changed.",
		Look:     []fault.Command{fault.Rows("deliveries"), fault.Log},
		Tempting: "\"Every statement succeeded, so the commit will.\" A deferred constraint, a serialization failure or a lost connection shows only there.",
		Limits:   "An error from a commit does not prove that it failed. If only its reply was lost, the write is stored: see G3.",
		Reports:  []string{"go-gorm/gorm#779", "stephenafamo/bob#661"},
	},
}
