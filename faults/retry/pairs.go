package retry

import (
	"errors"

	"github.com/diaglab/diaglab/faults/fault"
)

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	return []fault.Pair{
		{First: earlyEffect, Second: swallowed, Buggy: storing(swallowing(notifyThenInsert), uniqueKey)},
		{First: race, Second: swallowed, Buggy: storing(swallowing(lookThenInsert), plainKey)},
	}
}

// swallowing answers another body with the first result, where store would refuse it.
func swallowing(store func(*orderService, order) (receipt, error)) func(*orderService, order) (receipt, error) {
	return func(s *orderService, o order) (receipt, error) {
		stored, err := store(s, o)
		if errors.Is(err, errKeyReused) {
			return s.find(o)
		}
		return stored, err
	}
}
