package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
)

// MinRounds is the fewest disconnects that can show growth.
const MinRounds = 3

func readCancel(all evidence.Observations) (*Usage, *Doubt) {
	u := &Usage{Unit: "disconnect", Taker: "stream", perSpareThread: 10}
	u.addRound(all.In(evidence.StepRest))
	for _, round := range all.In(evidence.StepRound, evidence.StepMore).Rounds() {
		u.addRound(round)
	}
	n := len(u.Rounds) - 1
	if n < MinRounds || slices.ContainsFunc(u.Rounds[1:], func(r Round) bool { return r.Request == nil }) {
		return nil, Lacking("three or more rounds, each with its request")
	}
	last := u.measure(all)
	switch {
	case u.Served == 0:
		return nil, Doubtful("Declare a stream request that succeeds.", "No round got its stream (%s).", u.Rounds[1].Request.Describe())
	case u.Served == n-1:
		return nil, Missed("Only the last round was refused, which is not yet a lasting refusal.")
	case u.Served < n && u.rateLimited(last):
		return nil, Doubtful("Lift any rate limit for the check, or raise stream.settle past it. If there is none, see where a stream's place is given back.",
			"Later streams were turned away (%s). That may be a rate limit, or places that are never given back.", last.Describe())
	case u.Refused() && last.HTTP.TurnedDown():
		return nil, Doubtful("Declare a stream request that can be repeated.", "Later rounds were turned down (%s).", last.Describe())
	}
	return u, nil
}
