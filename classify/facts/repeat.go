package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
)

// Repeated is the name of the request that the repeat probe sent, and empty under any other.
func (f *Facts) Repeated() string {
	if first := f.Observations.Requests(evidence.RoleRequest).First(); first != nil && f.Probe == evidence.Repeat {
		return first.HTTP.Name
	}
	return ""
}

func readRepeat(all evidence.Observations) (*Usage, *Doubt) {
	first := all.In(evidence.StepWarmUp).Requests(evidence.RoleRequest).First()
	if first != nil && !first.Succeeded() {
		return nil, Doubtful("Declare a request that succeeds on a fresh service.", "The request %s did not succeed even the first time (%s).", first.HTTP.Name, first.Describe())
	}
	u := &Usage{Unit: "request", Taker: "request", fillsPools: 300, perSpareThread: 40}
	u.addRound(all.In(evidence.StepRest))
	for _, round := range all.In(evidence.StepWarmUp, evidence.StepBatch, evidence.StepAskAgain).Rounds() {
		u.addRound(round)
	}
	if first == nil || u.Served == 0 || u.spans == nil && !u.Refused() && len(u.Rounds) <= MinRounds || slices.ContainsFunc(u.Rounds[1:], func(r Round) bool { return r.Request == nil }) {
		return nil, Lacking("a warm-up and a batch, each with its request")
	}
	last := u.measure(all)
	if !last.HTTP.Served() && u.rateLimited(last) {
		return nil, Doubtful("Lift any rate limit for the check. If there is none, see where a request's place is given back.",
			"After %s, later ones were turned away (%s). That may be a rate limit, or places that are never given back.", u.Load(), last.Describe())
	}
	if !u.Refused() {
		return u, nil
	}
	fresh := all.In(evidence.StepAskAfresh).Requests(evidence.RoleRequest).Last()
	if u.Fresh = fresh.If(fresh != nil && fresh.HTTP.Served()); !u.keepsUnpooled() && u.dataMayRefuse(last.HTTP) {
		return nil, Doubtful("Declare a request that can be repeated: put ${KEY} in whatever must be unique, and seed enough of whatever it uses up.",
			"After %s, later ones fail (%s). What the earlier ones stored may explain that, rather than a leak.", u.Load(), last.Describe())
	}
	return u, nil
}

// dataMayRefuse reports a refusal that a duplicate or an empty stock could explain, since those outlive the process.
func (u *Usage) dataMayRefuse(refusal *evidence.Exchange) bool {
	if u.Fresh == nil {
		return true
	}
	// A fresh process that does not know the session has not tried the request.
	untried := u.Fresh.HTTP.Status == 401 || u.Fresh.HTTP.Status == 403
	return refusal.Status == 500 && (untried || u.Final().Count == 1)
}
