package overlap

import (
	"errors"
	"net/http"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// Each sees a snapshot in which the other is still on call. They write different rows, so nothing conflicts.
func leaveOnSnapshot(s *office, id int) error {
	return s.retrying(pgx.RepeatableRead, func(tx pgx.Tx) error { return s.leaveIfCovered(tx, id) })
}

// The server tracks what each has read too, and ends one of the two. Its retry sees the other gone.
func leaveSerializably(s *office, id int) error {
	return s.retrying(pgx.Serializable, func(tx pgx.Tx) error { return s.leaveIfCovered(tx, id) })
}

// leaveIfCovered keeps the rule that somebody is on call.
func (s *office) leaveIfCovered(tx pgx.Tx, id int) error {
	var others int
	if err := tx.QueryRow(s.Life, s.SQL("select count(*) from rota where on_call and id <> $1"), id).Scan(&others); err != nil {
		return err
	}
	if others == 0 {
		return service.Status{Code: http.StatusConflict, Reason: "nobody else is there"}
	}
	s.linger()
	_, err := tx.Exec(s.Life, s.SQL("update rota set on_call = false where id = $1"), id)
	return err
}

// retrying runs a transaction again for as long as the server ends it with a serialization failure.
func (s *office) retrying(level pgx.TxIsoLevel, work func(pgx.Tx) error) error {
	for {
		err := pgx.BeginTxFunc(s.Life, s.pool, pgx.TxOptions{IsoLevel: level}, work)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "40001" {
			return err
		}
	}
}

func leaving(leave func(*office, int) error) fault.Twin {
	return twin(leave, func(p *parts) { p.leave = leave })
}

var writeSkew = &fault.Fault{
	Profile:  "H2",
	Cause:    rules.WriteSkew,
	Buggy:    leaving(leaveOnSnapshot),
	Fixed:    leaving(leaveSerializably),
	Telltale: bothCheckFirst,
	Expect: []fault.Expectation{
		fault.Differs(bothCheckFirst.Reads("both check before either leaves", measure.Outcome),
			"200 and 200: rota, rota", "200 and 409: rota"),
	},
	Lesson: fault.Lesson{
		Bug:      "Each request checks that somebody else is on call, and then takes itself off. Together they leave nobody.",
		Decides:  "Both succeed and change different rows, where either order refuses the second.",
		Look:     []fault.Command{fault.Rows("rota")},
		Tempting: "\"REPEATABLE READ stops races.\" It stops two writes to one row. It does not notice that what was read has changed.",
		Limits:   "Every transaction that touches the rule must be SERIALIZABLE, and safe to run again. Locking the rows that the rule reads does it too, unless an insert can break the rule.",
	},
}
