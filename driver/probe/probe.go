// Package probe holds the request sequences, each with its observations.
//
// A probe is a base sequence, which is the same for every service and so for
// twins, and follow-ups that it adds to settle a doubt. It draws no conclusion.
package probe

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// Probe is one request sequence.
type Probe struct {
	Name evidence.Probe
	// Needs names what a target must declare for Applies to hold.
	Needs   string
	Applies func(*target.Target) bool
	// Gated is set for a probe that needs the gate.
	Gated   bool
	Steps   []Step
	Options []Option
	Replay  func(*harness.Harness)
}

// Step is a named part of a probe.
type Step struct {
	Name evidence.Step
	// Caption says in a few words what the driver does.
	Caption  string
	FollowUp bool
}

// Option is something that a probe does only for a target with a feature, which Key declares.
type Option struct {
	Feature   evidence.Feature
	What, Key string
}

// All lists the probes.
var All = []Probe{starve, retry, cancel, stop, rollout, sweep, race, repeat, config}

// None only starts the service.
var None = Probe{
	Name:   evidence.NoProbe,
	Steps:  []Step{{Name: evidence.StepStart, Caption: "Start the service"}, {Name: evidence.StepEnd, Caption: "Stop the service"}},
	Replay: func(h *harness.Harness) { h.Start() },
}

var (
	atRest   = Step{Name: evidence.StepRest, Caption: "At rest"}
	snapshot = Step{Name: evidence.StepSnapshot, Caption: "Snapshot"}
)

// Named finds a probe.
func Named(name evidence.Probe) (Probe, bool) {
	i := slices.IndexFunc(All, func(p Probe) bool { return p.Name == name })
	if i < 0 {
		return Probe{}, false
	}
	return All[i], true
}

// StepNamed finds a step of any probe, or of a capture. An unknown one has its name for a caption.
func StepNamed(name evidence.Step) Step {
	for _, p := range append(slices.Clip(All), None, Probe{Steps: []Step{snapshot}}) {
		if i := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Name == name }); i >= 0 {
			return p.Steps[i]
		}
	}
	return Step{Name: name, Caption: string(name)}
}

// Caption says in a few words what the driver did in a step.
func Caption(step evidence.Step) string { return StepNamed(step).Caption }

const (
	// patience bounds the wait for what a sound service does at once. It is paid
	// only when something is wrong, so it can be long enough for a loaded machine.
	patience = 5 * time.Second
	// reachHandler is the time that a request is given to get to its handler, where nothing shows that it has.
	reachHandler = 50 * time.Millisecond
	// firstRecheck is the pause before something is asked again. Later pauses double.
	firstRecheck = 25 * time.Millisecond
)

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

func followUp(request harness.Request) harness.Request {
	request.FollowUp = true
	return request
}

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

// newSockets names the sockets in one sample of the descriptors that an earlier one lacks.
func newSockets(before, now *evidence.Observation) []string {
	if before.Descriptors == nil || now.Descriptors == nil {
		return nil
	}
	return now.Descriptors.SocketsSince(before.Descriptors)
}
