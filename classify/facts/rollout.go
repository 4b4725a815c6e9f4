package facts

import "github.com/diaglab/diaglab/evidence"

// Rollout is what the rollout probe shows.
type Rollout struct {
	// Started and Routed are the new instance's; Retired and Signal are the old one's.
	Started, Routed, Retired, Signal *evidence.Observation
	// Checks are the new instance's readiness checks, up to its first success.
	Checks evidence.Observations
	// Arriving is the new instance's first traffic, and Staying its traffic while the old one is retired.
	Arriving, Staying evidence.Observations
	// Old is all the old instance's traffic, and Leaving the part from the signal until the routing had learnt of it.
	Old, Leaving evidence.Observations
	// Outage is the step in which the dependency is down.
	Outage evidence.Observations
}

func readRollout(all evidence.Observations) (*Rollout, *Doubt) {
	arrive, retire := all.In(evidence.StepArrive), all.In(evidence.StepRetire)
	r := &Rollout{
		Started: arrive.Events(evidence.Started).First(), Retired: retire.Events(evidence.Retired).First(),
		Signal: retire.Events(evidence.Terminated).First(), Outage: all.In(evidence.StepOutage),
	}
	if r.Started != nil {
		arrive = arrive.On(r.Started.Instance)
		r.Routed, r.Arriving = arrive.Events(evidence.Routed).First(), arrive.Requests(evidence.RoleTraffic)
	}
	if r.Routed == nil || r.Retired == nil || r.Signal == nil || len(r.Arriving) == 0 {
		return nil, Lacking("the start, the routing and the signal, with the traffic around them")
	}
	r.Checks = arrive.Requests(evidence.RoleReady, evidence.RoleHealth).Between(0, r.Routed.At)
	r.Staying = retire.On(r.Started.Instance).Requests(evidence.RoleTraffic)
	r.Old = all.In(evidence.StepArrive, evidence.StepRetire).On(r.Retired.Instance).Requests(evidence.RoleTraffic)
	// A failure that ended after the delay may have reached the port after it too.
	r.Leaving = r.Old.Where(func(o *evidence.Observation) bool { return o.End >= r.Signal.At && o.End <= r.Learnt() })
	traffic := all.Requests(evidence.RoleTraffic)
	if limited := traffic.Where(func(o *evidence.Observation) bool { return o.HTTP.Status == 429 || o.HTTP.RateLimited }).First(); limited != nil {
		return nil, Doubtful("Lift the rate limit for the check, or declare traffic that has none.", "Traffic ran into a rate limit (%s).", limited.Describe())
	}
	if early := append(traffic.In(evidence.StepBaseline), r.Old.Between(0, r.Signal.At)...).Failed().First(); early != nil {
		return nil, Doubtful("Declare traffic that succeeds steadily.", "Traffic fails with no rollout to blame (%s).", early.Describe())
	}
	return r, nil
}

// Learnt is when the routing stopped sending traffic to the old instance.
func (r *Rollout) Learnt() evidence.Millis { return r.Retired.At + r.Retired.Event.Span }

// Covered reports whether the signal came only after the routing delay.
func (r *Rollout) Covered() bool { return r.Signal.At >= r.Learnt() }

// Unasked is how long the new instance's port was open with no request, before its first traffic.
// A server may listen before its workers have loaded, and keep the first check waiting meanwhile.
func (r *Rollout) Unasked() evidence.Millis {
	return r.Arriving[0].At - (r.Started.End - r.Started.Event.Span) - r.Checks[0].Took()
}

// TurnedAway is the requests that failed on the old instance, and that it had not begun at the signal.
func (r *Rollout) TurnedAway() evidence.Observations {
	return r.Leaving.Failed().Where(func(o *evidence.Observation) bool { return o.At > r.Signal.At-UnderWay })
}

// CutOff is the old instance's requests that were under way, and failed after the signal.
func (r *Rollout) CutOff() evidence.Observations {
	return r.Old.Failed().Where(func(o *evidence.Observation) bool {
		return o.HTTP.Outcome != evidence.Refused && o.Took() >= UnderWay && o.End >= r.Signal.At
	})
}
