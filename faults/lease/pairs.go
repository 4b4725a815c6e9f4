package lease

import "github.com/diaglab/diaglab/faults/fault"

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	unreleasedWith := func(other *fault.Fault, pump func(*feed, *stream) error) fault.Pair {
		return fault.Pair{First: unreleased, Second: other, Buggy: twin(nil, func(f *feed) { f.onEnd, f.pump = countOnly, pump })}
	}
	return []fault.Pair{unreleasedWith(openTransaction, rollBackAtTheEnd), unreleasedWith(unclosedBody, closeAfterUse)}
}
