package overlap

import "github.com/diaglab/diaglab/faults/fault"

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	return []fault.Pair{
		{First: lostUpdate, Second: writeSkew, Buggy: replacing(func(p *parts) { p.sell, p.leave = writeBack, leaveOnSnapshot })},
		{First: lostUpdate, Second: deadlock, Buggy: replacing(func(p *parts) { p.sell, p.pay = writeBack, payPayerFirst })},
		{First: writeSkew, Second: deadlock, Buggy: replacing(func(p *parts) { p.leave, p.pay = leaveOnSnapshot, payPayerFirst })},
	}
}

// replacing is a twin in which several parts differ, and so no one function.
func replacing(replace func(*parts)) fault.Twin {
	return twin(struct{}{}, func(p *parts) *struct{} { replace(p); return new(struct{}) })
}
