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

const (
	trafficEvery = 10 * time.Millisecond
	// Traffic slows down tenfold past this many requests, and ends at twice as many.
	briskRequests = 500
	// newInstanceRequests is how many requests a new instance gets before the old one goes.
	newInstanceRequests = 3
	outageChecks        = 3
	outageEvery         = 25 * time.Millisecond
)

// rollout plays the platform: it replaces one instance with another under
// steady traffic, and then fails the dependency.
func rollout(h *harness.Harness) {
	t, old := h.Target, h.Start()
	traffic := harness.Request{Role: evidence.RoleTraffic, Request: *t.Traffic}
	old.AwaitOK(traffic.Role, traffic.Request)

	h.Step(evidence.StepArrive, 0)
	router := startRouter(h, traffic)
	defer router.stop()
	router.add(old)
	fresh := h.Launch(harness.Options{})
	fresh.ShareSignIn(old)
	ready := readiness(t)
	fresh.AwaitOK(ready.Role, ready.Request)
	signInIfAsked(h, fresh, traffic)
	router.add(fresh)
	for range newInstanceRequests {
		fresh.Ask(traffic, patience)
	}
	// Whatever it got wrong so far, the rest is about the old instance.
	fresh.AwaitOK(traffic.Role, traffic.Request)
	fresh.Ask(health(t), patience)

	h.Step(evidence.StepRetire, 0)
	retire(h, router, old)
	router.stop()

	if t.Upstream != nil && t.Upstream.Optional {
		h.Step(evidence.StepOutage, 0)
		h.Stub.Fail()
		h.Note(0, evidence.UpstreamDown, 0)
		for range outageChecks {
			fresh.Ask(traffic, patience)
			fresh.Ask(health(t), patience)
			h.Pause(outageEvery, nil)
		}
	}
}

// signInIfAsked signs in afresh where credentials hold for one process only,
// as they do when a service makes up its signing key at each start.
func signInIfAsked(h *harness.Harness, in *harness.Instance, traffic harness.Request) {
	if !slices.ContainsFunc(h.Target.Vars, func(v target.Var) bool { return v.Command != nil }) {
		return
	}
	if first := in.Ask(unkept(traffic), patience); first.HTTP.Status == http.StatusUnauthorized || first.HTTP.Status == http.StatusForbidden {
		in.SignIn()
	} else {
		h.Keep(first)
	}
}

// retire takes an instance out of the routing, which learns of it late, and stops it.
func retire(h *harness.Harness, router *router, old *harness.Instance) {
	t := h.Target
	h.Note(old.Number, evidence.Retired, t.RoutingDelay)
	if t.PreStop >= t.RoutingDelay {
		h.Pause(t.RoutingDelay, nil)
		router.remove(old)
		h.Pause(t.PreStop-t.RoutingDelay, nil)
		old.Terminate(t.Grace)
	} else {
		learnt := time.Now().Add(t.RoutingDelay)
		h.Pause(t.PreStop, nil)
		old.Terminate(t.Grace)
		h.Pause(time.Until(learnt)/2, nil)
		old.Ask(readiness(t), patience)
		h.Pause(time.Until(learnt), nil)
		router.remove(old)
	}
	old.AwaitGone(min(t.Grace, t.RoutingDelay+t.Parting))
	router.drain()
	old.Finish()
}

// router sends steady traffic to its instances in turn.
type router struct {
	harness *harness.Harness
	stop    func()

	mu        sync.Mutex
	instances []*harness.Instance
	sent      []*harness.Pending
}

func startRouter(h *harness.Harness, traffic harness.Request) *router {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	ro := &router{harness: h}
	ro.stop = sync.OnceFunc(func() {
		close(stopping)
		<-stopped
		ro.drain()
	})
	go func() {
		defer close(stopped)
		for n := 0; n < 2*briskRequests; n++ {
			select {
			case <-stopping:
				return
			case <-h.Done():
				return
			case <-time.After(trafficEvery * time.Duration(1+9*(n/briskRequests))):
			}
			ro.mu.Lock()
			if len(ro.instances) > 0 {
				ro.sent = append(ro.sent, ro.instances[n%len(ro.instances)].Send(traffic))
			}
			ro.mu.Unlock()
		}
	}()
	return ro
}

func (ro *router) add(in *harness.Instance) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	ro.harness.Note(in.Number, evidence.Routed, 0)
	ro.instances = append(ro.instances, in)
}

func (ro *router) remove(in *harness.Instance) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	ro.instances = slices.DeleteFunc(ro.instances, func(other *harness.Instance) bool { return other == in })
}

// drain waits for the requests sent so far.
func (ro *router) drain() {
	ro.mu.Lock()
	sent := slices.Clone(ro.sent)
	ro.mu.Unlock()
	deadline := time.Now().Add(patience)
	for _, p := range sent {
		p.Await(time.Until(deadline))
	}
}
