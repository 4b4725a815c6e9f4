package probe

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// rollout plays the platform: it replaces one instance with another under steady traffic, and then fails the dependency.
var rollout = Probe{
	Name: evidence.Rollout, Needs: "traffic, and two instances",
	Applies: func(t *target.Target) bool { return t.Traffic != nil && t.Instances != 1 },
	Steps: []Step{
		{Name: evidence.StepBaseline, Caption: "Time the traffic on one instance"},
		{Name: evidence.StepArrive, Caption: "Start a new instance under traffic"},
		{Name: evidence.StepRetire, Caption: "Retire the old instance"},
		{Name: evidence.StepOutage, Caption: "Fail the optional dependency"},
	},
	Options: []Option{{evidence.HasOptionalUpstream, "failing the dependency", "upstream.optional"}},
	Replay:  replayRollout,
}

const (
	// trafficPause is the least time between an instance's reply and its next request.
	trafficPause = 20 * time.Millisecond
	// An instance's traffic slows down tenfold past this many requests, and ends at twice as many.
	briskRequests = 250
	// checks is how often each thing is asked: the baseline, the new instance, and both routes in the outage.
	checks      = 3
	outageEvery = 25 * time.Millisecond
)

// router sends steady traffic. An instance gets one request at a time, so that
// no failure comes from more load than the baseline showed it can take.
type router struct {
	*harness.Harness
	traffic harness.Request
	// latency is the baseline's median.
	latency time.Duration
}

func replayRollout(h *harness.Harness) {
	t, old := h.Target, h.Start()
	r := &router{Harness: h, traffic: harness.Request{Role: evidence.RoleTraffic, Request: *t.Traffic}}
	old.AwaitOK(r.traffic.Role, r.traffic.Request)
	h.Step(evidence.StepBaseline, 0)
	var times []time.Duration
	for range checks {
		times = append(times, harness.Duration(r.ask(old).Took()))
	}
	slices.Sort(times)
	r.latency = times[checks/2]

	h.Step(evidence.StepArrive, 0)
	h.Record(old.Number, evidence.Event{Action: evidence.Routed})
	toOld := r.route(old)
	fresh := r.arrive(old)
	toFresh := r.route(fresh)

	h.Step(evidence.StepRetire, 0)
	r.retire(old, toOld)
	toFresh.close()
	toFresh.Wait()

	if t.Upstream != nil && t.Upstream.Optional {
		h.Step(evidence.StepOutage, 0)
		h.Stub.Fail()
		h.Record(0, evidence.Event{Action: evidence.UpstreamDown})
		for range checks {
			r.ask(fresh)
			fresh.Ask(health(t), patience)
			h.Pause(outageEvery, nil)
		}
	}
}

func (r *router) ask(in *harness.Instance) *evidence.Observation {
	return in.Ask(r.traffic, patience+2*r.latency)
}

// route is the traffic to one instance. Wait waits for the requests sent so far.
type route struct {
	sync.WaitGroup
	close func()
}

func (r *router) route(in *harness.Instance) *route {
	closed := make(chan struct{})
	to := &route{close: func() { close(closed) }}
	to.Go(func() {
		for n := range 2 * briskRequests {
			select {
			case <-closed:
				return
			case <-r.Done():
				return
			case <-time.After(max(trafficPause, r.latency/2) * time.Duration(1+9*(n/briskRequests))):
				r.ask(in)
			}
		}
	})
	return to
}

// arrive starts the new instance, and gives it its first traffic as soon as it says that it is ready.
func (r *router) arrive(old *harness.Instance) *harness.Instance {
	fresh, ready := r.Launch(harness.Options{}), readiness(r.Target)
	fresh.ShareSignIn(old)
	fresh.AwaitOK(ready.Role, ready.Request)
	r.Record(fresh.Number, evidence.Event{Action: evidence.Routed})
	// Credentials may hold for one process only, as they do when a service makes up its signing key at each start.
	first := fresh.Ask(unkept(r.traffic), patience+2*r.latency)
	signsIn := len(r.Target.Before) > 0 || slices.ContainsFunc(r.Target.Vars, func(v target.Var) bool { return v.Command != nil })
	if status := first.HTTP.Status; signsIn && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		fresh.SignIn()
	} else {
		r.Keep(first)
	}
	for range checks - 1 {
		r.ask(fresh)
	}
	// Whatever it got wrong so far, the rest is about the old instance.
	fresh.AwaitOK(r.traffic.Role, r.traffic.Request)
	fresh.Ask(health(r.Target), patience)
	return fresh
}

// retire takes an instance out of the routing, which learns of it late, and stops it.
func (r *router) retire(old *harness.Instance, to *route) {
	t, began := r.Target, time.Now()
	r.Record(old.Number, evidence.Event{Action: evidence.Retired, Span: harness.Millis(t.RoutingDelay)})
	at := func(offset time.Duration) { r.Pause(offset-time.Since(began), nil) }
	to.Go(func() {
		// However slow the steady traffic, one request comes late in the delay, and is under way as it ends.
		if r.latency > 2*trafficPause && t.RoutingDelay > 0 {
			at(t.RoutingDelay - min(r.latency/2, t.RoutingDelay*2/5))
			r.ask(old)
		}
	})
	if t.PreStop < t.RoutingDelay {
		at(t.PreStop)
		old.Terminate(t.GraceAfterPreStop())
		at((t.PreStop + t.RoutingDelay) / 2)
		to.Go(func() { old.Ask(readiness(t), patience) })
	}
	at(t.RoutingDelay)
	if to.close(); t.PreStop >= t.RoutingDelay {
		at(t.PreStop)
		old.Terminate(t.GraceAfterPreStop())
	}
	old.AwaitGone(min(t.GraceAfterPreStop(), t.RoutingDelay+t.Parting))
	to.Wait()
	old.Finish()
}
