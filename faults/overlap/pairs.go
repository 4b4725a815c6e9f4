package overlap

import "github.com/diaglab/diaglab/faults/fault"

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	return []fault.Pair{
		{First: lostUpdate, Second: writeSkew, Buggy: twin(nil, func(p *parts) { p.sell, p.leave = writeBack, leaveOnSnapshot })},
		{First: lostUpdate, Second: deadlock, Buggy: twin(nil, func(p *parts) { p.sell, p.pay = writeBack, payPayerFirst })},
		{First: writeSkew, Second: deadlock, Buggy: twin(nil, func(p *parts) { p.leave, p.pay = leaveOnSnapshot, payPayerFirst })},
	}
}
