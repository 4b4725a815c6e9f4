package midway

import (
	"net/http"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// The claim commits by itself. If the work then fails, the key stays taken.
func claimBeforehand(s *shop, key string, work func(pgx.Tx) error) (first bool, err error) {
	if first, err = s.write(s.pool, insertKey, key); err != nil {
		return false, err
	}
	if !first {
		return false, service.Status{Code: http.StatusConflict, Reason: "the key has been used"}
	}
	return true, pgx.BeginFunc(s.Life, s.pool, work)
}

// The claim is undone with the work, so a key that is taken proves that the work is stored.
func claimInTransaction(s *shop, key string, work func(pgx.Tx) error) (first bool, err error) {
	err = pgx.BeginFunc(s.Life, s.pool, func(tx pgx.Tx) error {
		if first, err = s.write(tx, insertKey, key); err != nil || !first {
			return err
		}
		return work(tx)
	})
	return first, err
}

func claiming(claim func(*shop, string, func(pgx.Tx) error) (bool, error)) fault.Twin {
	return twin(claim, func(p *parts) { p.claim = claim })
}

var stuckClaim = &fault.Fault{
	Profile:  "G5",
	Cause:    rules.RetryRefused,
	Buggy:    claiming(claimBeforehand),
	Fixed:    claiming(claimInTransaction),
	Telltale: insertFails,
	Expect: []fault.Expectation{
		fault.Differs(insertFails.Reads("the last insert fails", measure.Outcome),
			"500, then 409: request_keys", "500, then 200: "+wholePurchase),
	},
	Lesson: fault.Lesson{
		Bug:      "The key is claimed in a commit of its own, before the work. When the work fails the claim stays, and turns every retry away.",
		Decides:  "The fault is over, retries get 409, and the key's row is all that is stored.",
		Look:     []fault.Command{fault.Rows("request_keys"), fault.Rows("orders")},
		Tempting: "\"409 means that the first attempt went through.\" It means that the first attempt began.",
		Limits:   "Work that cannot share the transaction needs a claim that expires, and must be safe to do again.",
	},
}
