package rollout

import "github.com/diaglab/diaglab/faults/fault"

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	return []fault.Pair{
		{First: earlyReady, Second: earlyClose, Buggy: twin(nil, func(s *site) { s.ready, s.stop = readyOnceListening, drainAtOnce })},
		{First: earlyReady, Second: tiedLiveness, Buggy: twin(nil, func(s *site) { s.ready, s.live = readyOnceListening, liveWhileDependencyIs })},
		{First: earlyClose, Second: tiedLiveness, Buggy: twin(nil, func(s *site) { s.stop, s.live = drainAtOnce, liveWhileDependencyIs })},
	}
}
