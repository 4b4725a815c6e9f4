package rules

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// ListenerClosedEarly shows as failures between the signal and the end of the routing delay.
const ListenerClosedEarly diagnosis.Cause = "listener-closed-while-ready"

var listenerClosedEarly = &Rule{
	Cause: ListenerClosedEarly,
	Doc:   "An instance stops listening while traffic still comes.",
	Repair: "Add a pre-stop pause at least as long as the routing delay (in Kubernetes, a preStop sleep), and state it as pre_stop. " +
		"Or else, on the signal, fail readiness, serve on through the delay, and then drain.",
	Explains: symptoms(promises.OldInstanceFails),
	Prove: func(p *Pass) *Finding {
		first := p.Rollout.Arriving.First()
		return p.narrow().Nor(ReadyBeforeInitialised, "the new instance served its first request", first.If(first.Succeeded())).
			Hence(true, "This is about the deployment, not a bug in the server: nearly every server closes its port on the signal.")
	},
	Absent: Absence{evidence.Rollout, "the old instance served for as long as traffic reached it", func(p *Pass) shown { return shown{p.Rollout.Leaving.Last(), p.Rollout.Signal.If(p.Rollout.Covered())} }},
}
