package midway

import "github.com/diaglab/diaglab/faults/fault"

// Pairs lists the faults that can be told apart in one service.
func Pairs() []fault.Pair {
	// One fault is in the purchase, and the other in the delivery.
	var all []fault.Pair
	for _, first := range []bug{
		{lostEffect, func(p *parts) { p.place = commitThenCall }},
		{stuckClaim, func(p *parts) { p.claim = claimBeforehand }},
	} {
		for _, second := range []bug{
			{partial, func(p *parts) { p.store = storeApart }},
			{droppedCommit, func(p *parts) { p.transact = dropCommitError }},
			{ambiguous, func(p *parts) { p.receive = retryUnderNewID }},
			{endlessCall, func(p *parts) { p.quote = quoteWithoutEnd }},
			{storm, func(p *parts) { p.insist = insistAtOnce }},
			{crash, func(p *parts) { p.shelve = shelveOrExit }},
		} {
			all = append(all, fault.Pair{First: first.Fault, Second: second.Fault, Buggy: twin(nil, func(p *parts) { first.put(p); second.put(p) })})
		}
	}
	return all
}

// bug is a fault with the way to put it in.
type bug struct {
	*fault.Fault
	put func(*parts)
}
