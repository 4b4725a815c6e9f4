package classify

import (
	"cmp"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

const (
	oldInstance, newInstance = 1, 2
	// Traffic that first comes this long after the port opened may have missed a
	// short start-up, unless the routing would have taken as long to send any.
	promptTraffic evidence.Millis = 100
	// A request sent this long before the signal had reached its handler.
	underWay evidence.Millis = 20
)

// replacement is what the rollout probe shows.
type replacement struct {
	started, routed, retired, signal *evidence.Observation
	// checks are the new instance's readiness checks, up to its first success.
	checks evidence.Observations
	// arriving is the new instance's first traffic, and leaving the old one's
	// from the signal until the routing had learnt of it.
	arriving, leaving evidence.Observations
	// old is all of the old instance's, and staying the new one's while the old is retired.
	old, staying, outage evidence.Observations
}

func readRollout(b *evidence.Bundle) diagnosis.Diagnosis {
	all := b.Observations
	arrive, retire := all.In(evidence.StepArrive).On(newInstance), all.In(evidence.StepRetire).On(oldInstance)
	r := &replacement{
		started: arrive.Events(evidence.Started).First(), routed: arrive.Events(evidence.Routed).First(),
		retired: retire.Events(evidence.Retired).First(), signal: retire.Events(evidence.Terminated).First(),
		arriving: arrive.Requests(evidence.RoleTraffic), outage: all.In(evidence.StepOutage),
		staying: all.In(evidence.StepRetire).On(newInstance).Requests(evidence.RoleTraffic),
		old:     all.In(evidence.StepArrive, evidence.StepRetire).On(oldInstance).Requests(evidence.RoleTraffic),
	}
	if r.started == nil || r.routed == nil || r.retired == nil || r.signal == nil || len(r.arriving) == 0 {
		return lacking("the start, the routing and the signal, with the traffic around them")
	}
	r.checks = arrive.Requests(evidence.RoleReady, evidence.RoleHealth).Between(0, r.routed.At)
	// A failure that ended after the delay may have reached the port after it too.
	r.leaving = r.old.Where(func(o *evidence.Observation) bool { return o.End >= r.signal.At && o.End <= r.learnt() })
	if early := r.old.Between(0, r.signal.At).Where(failed).First(); early != nil {
		return undecided("Declare traffic that succeeds steadily.", "Traffic fails with no rollout to blame (%s).", early.Describe())
	}
	return conclude(allOf(r, readyBeforeInitialised, listenerClosedEarly, requestCutOff, livenessTiedToUpstream), r.doubt(b), r.health)
}

func (r *replacement) health() *claim {
	liveness := r.outage.Requests(evidence.RoleHealth).Last()
	return sound("No request failed while one instance replaced the other.").
		from(r.arriving.First(), r.leaving.Last(), liveness).
		not(diagnosis.ReadyBeforeInitialised, "the new instance served its first request", r.arriving.First()).
		not(diagnosis.ListenerClosedEarly, "the old instance served for as long as traffic reached it", r.leaving.Last(), only(r.covered(), r.signal)).
		not(diagnosis.LivenessTiedToUpstream, "liveness held while the dependency was down", liveness)
}

// learnt is when the routing stopped sending traffic to the old instance.
func (r *replacement) learnt() evidence.Millis { return r.retired.At + r.retired.Event.Span }

// covered reports whether the signal came only after the routing delay.
func (r *replacement) covered() bool { return r.signal.At >= r.learnt() }

func readyBeforeInitialised(r *replacement) *claim {
	failures := r.arriving.Where(failed)
	if len(failures) == 0 || r.checks.Where(succeeded).First() == nil {
		return nil
	}
	return found(diagnosis.ReadyBeforeInitialised, "The new instance said that it was ready, and then failed %s.", evidence.Plural(len(failures), "request")).
		from(r.checks.Last(), failures.First()).
		not(diagnosis.ListenerClosedEarly, "these failures are the new instance's, before any signal", failures.First(), r.signal)
}

func listenerClosedEarly(r *replacement) *claim {
	failures := r.leaving.Where(func(o *evidence.Observation) bool { return failed(o) && o.At > r.signal.At-underWay })
	if len(failures) == 0 {
		return nil
	}
	return found(diagnosis.ListenerClosedEarly, "After SIGTERM the old instance failed %s that the routing, %s behind, still sent to it.",
		evidence.Plural(len(failures), "request"), r.retired.Event.Span).
		from(r.signal, failures.First()).
		not(diagnosis.ReadyBeforeInitialised, "the new instance served its first request", only(succeeded(r.arriving[0]), r.arriving[0]))
}

// cutOff is the old instance's requests that were under way, and failed after the signal.
func (r *replacement) cutOff() evidence.Observations {
	return r.old.Where(func(o *evidence.Observation) bool {
		return failed(o) && o.HTTP.Outcome != evidence.Refused && o.Took() >= underWay && o.End >= r.signal.At
	})
}

func requestCutOff(r *replacement) *claim {
	cut := r.cutOff().First()
	if cut == nil || listenerClosedEarly(r) != nil {
		return nil
	}
	return found(diagnosis.AcceptedWorkLost, "A request was under way on the old instance as it stopped, and was cut short (%s).", cut.HTTP.Answer()).
		from(r.signal, cut).
		not(diagnosis.ListenerClosedEarly, "the request had been taken", cut)
}

// unexplained is the first failure that no rule accounts for. One sent as the routing delay ran out is the driver's doing.
func (r *replacement) unexplained() *evidence.Observation {
	old := r.old.Where(func(o *evidence.Observation) bool { return failed(o) && o.At < r.learnt()-underWay }).First()
	if listenerClosedEarly(r) != nil || requestCutOff(r) != nil {
		old = nil
	}
	return cmp.Or(r.staying.Where(failed).First(), old)
}

func livenessTiedToUpstream(r *replacement) *claim {
	liveness := r.outage.Requests(evidence.RoleHealth).Where(failed).First()
	traffic := r.outage.Requests(evidence.RoleTraffic)
	if liveness == nil || len(traffic) == 0 || len(traffic.Where(failed)) > 0 {
		return nil
	}
	return found(diagnosis.LivenessTiedToUpstream, "With the optional dependency down, liveness fails although the core route works.").
		from(r.outage.Events(evidence.UpstreamDown).First(), liveness, traffic.Last()).
		not(diagnosis.ReadyBeforeInitialised, "traffic succeeds, so the instance is fit to serve", traffic.Last())
}

func (r *replacement) doubt(b *evidence.Bundle) *diagnosis.Diagnosis {
	late := r.old.Where(func(o *evidence.Observation) bool { return o.At >= (r.signal.At+r.learnt())/2 })
	outage := r.outage.Requests(evidence.RoleTraffic, evidence.RoleHealth)
	switch failure := r.unexplained(); {
	case failure != nil && failure.HTTP.Outcome == evidence.Refused && failure.Instance == oldInstance:
		return new(missed("A request was sent within the routing delay, and refused after it (%s).", failure.ID))
	case failure != nil:
		return new(undecided("Read that instance's log; it may depend on something that the other removes as it stops.",
			"A request to instance %d failed during the rollout, in a way that no rule explains (%s: %s).", failure.Instance, failure.ID, failure.Describe()))
	case len(r.checks.Where(succeeded)) == 0:
		return new(lacking("the new instance's readiness check"))
	case len(r.checks.Where(failed)) == 0 && succeeded(r.arriving[0]) && r.arriving[0].At-(r.started.End-r.started.Event.Span) > max(promptTraffic, r.retired.Event.Span):
		return new(missed("The new instance got its first request too long after its port opened."))
	case !r.covered() && len(late) == 0:
		return new(missed("No request reached the old instance late in the routing delay."))
	case b.Has(evidence.HasOptionalUpstream) && (len(outage.Requests(evidence.RoleHealth)) == 0 || len(outage.Requests(evidence.RoleTraffic)) == 0):
		return new(lacking("liveness and traffic while the dependency was down"))
	case len(outage.Where(failed)) > 0 && livenessTiedToUpstream(r) == nil:
		return new(undecided("Serve traffic without the dependency, or do not declare it optional.",
			"The dependency is declared optional, but without it %s.", outage.Where(failed).First().Describe()))
	}
	return nil
}
