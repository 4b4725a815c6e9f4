package shutdown

import "github.com/diaglab/diaglab/faults/fault"

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	return []fault.Pair{
		{First: lostWork, Second: endlessDrain, Buggy: twin(nil, func(s *jobService) { s.register, s.drain = closeThenDrain, drainForAsLongAsItTakes })},
		{First: lateJob, Second: endlessDrain, Buggy: twin(nil, func(s *jobService) { s.submit, s.drain = submitAndCount, drainForAsLongAsItTakes })},
		{First: lateJob, Second: skippedCleanup, Buggy: twin(nil, func(s *jobService) { s.submit, s.RunHooks = submitAndCount, stopAtFirstFailure })},
	}
}
