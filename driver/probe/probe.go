// Package probe holds the six request sequences, each with its observations.
package probe

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// Probe is one fixed request sequence.
type Probe struct {
	Name evidence.Probe
	// Needs names what a target must declare for Applies to hold.
	Needs   string
	Applies func(*target.Target) bool
	Replay  func(*harness.Harness)
}

// All lists the probes.
var All = []Probe{
	{evidence.Starve, "slow", func(t *target.Target) bool { return t.Slow != nil }, starve},
	{evidence.Retry, "write", func(t *target.Target) bool { return t.Write != nil }, retry},
	{evidence.Cancel, "stream", func(t *target.Target) bool { return t.Stream != nil }, cancel},
	{evidence.Stop, "write, slow, stream or removed_on_exit", hasWorkToStop, stop},
	{evidence.Rollout, "traffic", func(t *target.Target) bool { return t.Traffic != nil }, rollout},
	{evidence.Config, "the lab's own service", func(t *target.Target) bool { return t.Limit != nil }, config},
}

// None only starts the service.
var None = Probe{Name: evidence.NoProbe, Replay: func(h *harness.Harness) { h.Start() }}

// Named finds a probe.
func Named(name evidence.Probe) (Probe, bool) {
	i := slices.IndexFunc(All, func(p Probe) bool { return p.Name == name })
	if i < 0 {
		return Probe{}, false
	}
	return All[i], true
}

// patience bounds the wait for what a sound service does at once. It is paid
// only when something is wrong, so it can be long enough for a loaded machine.
const patience = 5 * time.Second

func health(t *target.Target) harness.Request {
	return harness.Request{Role: evidence.RoleHealth, Request: t.Health}
}

func slow(t *target.Target) harness.Request {
	return harness.Request{Role: evidence.RoleSlow, Request: t.Slow.Request}
}

func write(t *target.Target, key int) harness.Request {
	return harness.Request{Role: evidence.RoleWrite, Request: t.Write.Request, Key: key}
}

// readiness falls back to health for a target that has only the one check.
func readiness(t *target.Target) harness.Request {
	if t.Ready == nil {
		return health(t)
	}
	return harness.Request{Role: evidence.RoleReady, Request: *t.Ready}
}

func unkept(request harness.Request) harness.Request {
	request.Unkept = true
	return request
}

func duration(m evidence.Millis) time.Duration { return time.Duration(m * 1e6) }

func countEnded(requests []*harness.Pending, also func(*harness.Pending) bool) int {
	n := 0
	for _, p := range requests {
		if p.Ended() && also(p) {
			n++
		}
	}
	return n
}

func allEnded(requests []*harness.Pending) bool {
	return !slices.ContainsFunc(requests, func(p *harness.Pending) bool { return !p.Ended() })
}

// sockets counts the sockets in a look at the descriptors.
func sockets(o *evidence.Observation) int {
	if o.Descriptors == nil {
		return 0
	}
	return o.Descriptors.Count(evidence.SocketDescriptor)
}
