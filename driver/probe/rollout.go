package probe

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/diaglab/diaglab/driver/rig"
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
func rollout(r *rig.Rig) {
	t, old := r.Target, r.Start()
	traffic := rig.Request{Role: evidence.RoleTraffic, Request: *t.Traffic}
	old.AwaitOK(traffic.Role, traffic.Request)

	r.Step(evidence.StepArrive, 0)
	router := startRouter(r, traffic)
	defer router.stop()
	router.add(old)
	fresh := r.Launch(rig.Options{})
	fresh.ShareSignIn(old)
	ready := readiness(t)
	fresh.AwaitOK(ready.Role, ready.Request)
	signInIfAsked(r, fresh, traffic)
	router.add(fresh)
	for range newInstanceRequests {
		fresh.Ask(traffic, patience)
	}
	// Whatever it got wrong so far, the rest is about the old instance.
	fresh.AwaitOK(traffic.Role, traffic.Request)
	fresh.Ask(health(t), patience)

	r.Step(evidence.StepRetire, 0)
	retire(r, router, old)
	router.stop()

	if t.Upstream != nil && t.Upstream.Optional {
		r.Step(evidence.StepOutage, 0)
		r.Stub.Fail()
		r.Note(0, evidence.UpstreamDown, 0)
		for range outageChecks {
			fresh.Ask(traffic, patience)
			fresh.Ask(health(t), patience)
			r.Pause(outageEvery, nil)
		}
	}
}

// signInIfAsked signs in afresh where credentials hold for one process only,
// as they do when a service makes up its signing key at each start.
func signInIfAsked(r *rig.Rig, in *rig.Instance, traffic rig.Request) {
	if !slices.ContainsFunc(r.Target.Vars, func(v target.Var) bool { return v.Command != nil }) {
		return
	}
	if first := in.Ask(unkept(traffic), patience); first.HTTP.Status == http.StatusUnauthorized || first.HTTP.Status == http.StatusForbidden {
		in.SignIn()
	} else {
		r.Keep(first)
	}
}

// retire takes an instance out of the routing, which learns of it late, and stops it.
func retire(r *rig.Rig, router *router, old *rig.Instance) {
	t := r.Target
	r.Note(old.Number, evidence.Retired, t.RoutingDelay)
	if t.PreStop >= t.RoutingDelay {
		r.Pause(t.RoutingDelay, nil)
		router.remove(old)
		r.Pause(t.PreStop-t.RoutingDelay, nil)
		old.Terminate(t.Grace)
	} else {
		learnt := time.Now().Add(t.RoutingDelay)
		r.Pause(t.PreStop, nil)
		old.Terminate(t.Grace)
		r.Pause(time.Until(learnt)/2, nil)
		old.Ask(readiness(t), patience)
		r.Pause(time.Until(learnt), nil)
		router.remove(old)
	}
	old.AwaitGone(min(t.Grace, t.RoutingDelay+t.Parting))
	router.drain()
	old.Finish()
}

// router sends steady traffic to its instances in turn.
type router struct {
	rig  *rig.Rig
	stop func()

	mu        sync.Mutex
	instances []*rig.Instance
	sent      []*rig.Pending
}

func startRouter(r *rig.Rig, traffic rig.Request) *router {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	ro := &router{rig: r}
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
			case <-r.Done():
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

func (ro *router) add(in *rig.Instance) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	ro.rig.Note(in.Number, evidence.Routed, 0)
	ro.instances = append(ro.instances, in)
}

func (ro *router) remove(in *rig.Instance) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	ro.instances = slices.DeleteFunc(ro.instances, func(other *rig.Instance) bool { return other == in })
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
