package config

import "github.com/diaglab/diaglab/faults/fault"

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	return []fault.Pair{{First: wrongOrder, Second: loggedSecret, Buggy: twin(nil, parts{environmentFirst, logEverything})}}
}
