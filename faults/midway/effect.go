package midway

import (
	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// If the call fails, or the process dies before it, nothing remembers that it is owed.
func commitThenCall(s *shop, key string) error {
	first, err := s.claim(s, key, func(tx pgx.Tx) error {
		_, err := s.write(tx, insertOrder, key)
		return err
	})
	if err == nil && first {
		if err := s.notify(key); err != nil {
			s.Log.Warn("a call failed", "error", err)
		}
	}
	return err
}

// The message is stored with the order, and the relay sends it until it is taken.
func placeWithOutbox(s *shop, key string) error {
	_, err := s.claim(s, key, func(tx pgx.Tx) error {
		_, err := s.write(tx, insertOrder, key)
		if err == nil {
			_, err = s.write(tx, insertMessage, key)
		}
		return err
	})
	return err
}

func placing(place func(*shop, string) error) fault.Twin {
	return twin(place, func(p *parts) { p.place = place })
}

var lostEffect = &fault.Fault{
	Profile:  "G4",
	Cause:    rules.EffectLost,
	Buggy:    placing(commitThenCall),
	Fixed:    placing(placeWithOutbox),
	Telltale: callFails,
	FixOnly:  []string{"startRelay", "outbox"},
	Expect: []fault.Expectation{
		fault.Differs(callFails.Reads("the call fails", measure.Outcome), "200: orders, request_keys", "200: "+wholePurchase),
	},
	Lesson: fault.Lesson{
		Bug:      "The order is committed, and then the dependency is called. Whatever goes wrong between the two loses the call for good.",
		Decides:  "Every row is there and the reply is 200, but the dependency never took the call, however long one waits.",
		Look:     []fault.Command{fault.Rows("orders"), fault.Rows("outbox"), calls},
		Tempting: "\"Then call before the commit.\" That announces orders that were never stored. No order of the two is safe.",
		Limits:   "The relay sends at least once. Only a dependency that honours the forwarded key makes that exactly once.",
	},
}
