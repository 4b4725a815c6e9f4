package promises

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms that can show under any probe.
const (
	WentDown      Symptom = "it exits, or leaves its port"
	SecretPrinted Symptom = "a secret is in the output"
)

func staysUp(t *Test) {
	switch down := t.Down; {
	case down == nil && t.Complete:
		t.kept("It stayed up until it was told to stop.").From(t.Observations.Events(evidence.Terminated).First())
	case down == nil:
	case down.Exit != nil:
		cut := t.Observations.On(down.Instance).Failed().Where(func(o *evidence.Observation) bool { return o.At <= down.At }).Last()
		t.broken(WentDown, ServiceCrashed, "The service %s, and nothing had asked it to stop.", down.Exit).
			From(t.Up, cut, down, t.Observations.On(down.Instance).Of(evidence.KindLog).First())
	default:
		t.broken(WentDown, ServiceCrashed, "The service left its port, and nothing had asked it to stop.").From(t.Up, down)
	}
}

// keepsSecrets is the one promise that is judged by what a service says of itself.
func keepsSecrets(t *Test) {
	logs := t.Observations.Of(evidence.KindLog)
	if log := logs.Where(func(o *evidence.Observation) bool { return len(o.Log.Secrets) > 0 }).First(); log != nil {
		b := t.broken(SecretPrinted, SecretInLog, "The service printed a secret that it was given. The bundle has it masked.")
		b.Subject = "the service's output"
		for _, secret := range log.Log.Secrets {
			b.Cite(diagnosis.Citation{ID: log.ID, File: log.Log.File, Line: secret.Line, Says: "the output has the value of " + secret.Name})
		}
		return
	}
	if len(logs) == 0 || len(t.Observations.Where(func(o *evidence.Observation) bool { return o.Instance > 0 && len(logs.On(o.Instance)) == 0 })) > 0 {
		t.Doubt = facts.Lacking("the output of every instance")
	}
	t.kept("No secret that it was given is in its output.").From(logs.First())
}
