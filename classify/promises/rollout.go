package promises

import (
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms of a rollout.
const (
	NewInstanceFails  Symptom = "the new instance fails its first requests"
	OldInstanceFails  Symptom = "the old instance fails requests that are still routed to it"
	RequestCutOff     Symptom = "a request under way is cut short"
	OtherRequestFails Symptom = "another request fails"
	HealthFailsOutage Symptom = "health fails with the dependency"
)

// Traffic that first comes this long after the port opened may have missed a
// short start-up, unless the routing would have taken as long to send any.
const promptTraffic evidence.Millis = 100

func servesThroughRollout(t *Test) {
	r := t.Rollout
	if failed := r.Arriving.Failed(); len(failed) > 0 {
		t.broken(NewInstanceFails, RolloutDropsRequests, "The new instance failed %s.", evidence.Plural(len(failed), "request")).From(failed.First()).Timed(timedOut(failed.First()) && failed.First().Took() > evidence.MinWindow)
	}
	other := r.Staying.Failed().First()
	if failed, cut := r.TurnedAway(), r.CutOff().First(); len(failed) > 0 {
		t.broken(OldInstanceFails, RolloutDropsRequests, "After %s the old instance failed %s that the routing, %s behind, still sent to it.",
			r.Signal.Event.SignalName(), evidence.Plural(len(failed), "request"), r.Retired.Event.Span).From(r.Signal, failed.First())
	} else if cut != nil {
		t.broken(RequestCutOff, AcceptedWorkLost, "A request was under way on the old instance as it stopped, and was cut short (%s).", cut.HTTP.Answer()).From(r.Signal, cut)
	} else if other == nil {
		// One that was sent as the routing delay ran out is the driver's doing.
		other = r.Old.Failed().Where(func(o *evidence.Observation) bool { return o.At < r.Learnt()-facts.UnderWay }).First()
	}
	switch {
	case other != nil && other.HTTP.Outcome == evidence.Refused && other.Instance == r.Retired.Instance:
		t.Doubt = facts.Missed("A request was sent within the routing delay, and refused after it (%s).", other.ID)
	case other != nil:
		t.broken(OtherRequestFails, RolloutDropsRequests, "A request to instance %d failed while the old one was retired (%s), and none had before.", other.Instance, other.HTTP.Answer()).
			From(r.Retired, other).Timed(true)
	case len(r.Checks.Succeeded()) == 0:
		t.Doubt = facts.Lacking("the new instance's readiness check")
	case len(r.Checks.Failed()) == 0 && r.Arriving[0].Succeeded() && r.Unasked() > max(promptTraffic, r.Retired.Event.Span):
		t.Doubt = facts.Missed("The new instance got its first request too long after its port opened.")
	case !r.Covered() && len(r.Old.Where(func(o *evidence.Observation) bool { return o.At >= (r.Signal.At+r.Learnt())/2 })) == 0:
		t.Doubt = facts.Missed("No request reached the old instance late in the routing delay.")
	}
	t.kept("None of %s failed while one instance replaced the other.", evidence.Plural(len(r.Old)+len(r.Arriving)+len(r.Staying), "request")).From(r.Arriving.First(), r.Leaving.Last())
}

func healthOutlivesDependency(t *Test) {
	outage := t.Rollout.Outage
	health, traffic := outage.Requests(evidence.RoleHealth), outage.Requests(evidence.RoleTraffic)
	switch {
	case !t.Has(evidence.HasOptionalUpstream):
	case len(health) == 0 || len(traffic) == 0:
		t.Doubt = facts.Lacking("liveness and traffic while the dependency was down")
	case len(traffic.Failed()) > 0:
		t.Doubt = facts.Doubtful("Serve traffic without the dependency, or do not declare it optional.",
			"The dependency is declared optional, but without it %s.", traffic.Failed().First().Describe())
	case len(health.Failed()) > 0:
		t.broken(HealthFailsOutage, HealthStarved, "With the optional dependency down, liveness fails although the core route works.").
			From(outage.Events(evidence.UpstreamDown).First(), health.Failed().First(), traffic.Last())
	default:
		t.kept("Health answered while the dependency was down.").From(health.Last())
	}
}
