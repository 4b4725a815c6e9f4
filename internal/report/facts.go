package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// facts sums a bundle up, a step and a subject at a time, in words that do not
// vary from one run of a service to the next.
func facts(b *evidence.Bundle, d diagnosis.Diagnosis) []record.Expectation {
	if len(d.Trials) > 0 {
		return trialFacts(d.Trials)
	}
	var names []string
	values, last := map[string][]string{}, map[string]*evidence.Observation{}
	r := reader{diagnosis: d, loaded: map[evidence.Step]bool{}, held: map[evidence.Step]bool{}, firstDump: b.Observations.Of(evidence.KindStacks).First()}
	r.health = b.Observations.Requests(evidence.RoleHealth)
	for _, o := range b.Observations.Requests(evidence.RoleSlow) {
		r.loaded[o.Step] = true
	}
	for _, o := range b.Observations.Events(evidence.Held) {
		r.held[o.Step] = true
	}
	for _, o := range b.Observations {
		subject, value := r.fact(o)
		if subject == "" || o.Step == evidence.StepStart {
			continue
		}
		name := subject + stepMark + probe.Caption(o.Step)
		seen, known := values[name]
		if !known {
			names = append(names, name)
		}
		switch {
		case r.loaded[o.Step] && o.HTTP == nil:
			seen = nil // The number of samples under load varies, so the last stands for them all.
		case o.HTTP != nil && polled(o) && slices.Contains(seen, value):
			continue
		}
		values[name], last[name] = append(seen, value), o
	}
	var all []record.Expectation
	for _, name := range names {
		seen, o := values[name], last[name]
		if o.HTTP == nil && len(slices.Compact(slices.Clone(seen))) == 1 {
			seen = seen[:1] // More samples of one value are no change.
		}
		all = append(all, record.Expectation{Name: name, Got: clip(strings.Join(seen, ", ")), Detail: timeToExit(b, o), Passed: true})
	}
	// The diagnosis can be the only change, where the proof came in a follow-up that the other run did not need.
	return append(slices.Concat(effectFacts(b), all), record.Expectation{Name: "diagnosis", Got: d.Answer(), Passed: true})
}

// timeToExit is empty unless the observation is an exit that followed a signal.
func timeToExit(b *evidence.Bundle, o *evidence.Observation) string {
	if o.Exit == nil {
		return ""
	}
	signal := b.Observations.On(o.Instance).Events(evidence.Terminated).First()
	if signal == nil || o.End < signal.At {
		return ""
	}
	return "in " + (o.End - signal.At).String()
}

// effectFacts counts the side effects of each key that was sent. It goes by no step, since a call may come late.
func effectFacts(b *evidence.Bundle) (all []record.Expectation) {
	if !b.Has(evidence.HasEffect) {
		return nil
	}
	calls := map[int]int{0: 0}
	for _, o := range b.Observations {
		if o.HTTP != nil {
			calls[o.HTTP.Key] += 0
		} else if o.Call != nil && o.Call.Effect {
			calls[o.Call.Key]++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(calls)) {
		name := fmt.Sprint("calls to the dependency for key ", key)
		if key == 0 {
			name = "calls to the dependency that name no key"
		}
		all = append(all, record.Expectation{Name: name, Got: fmt.Sprint(calls[key]), Passed: true})
	}
	return all
}

// trialFacts has one for each request and fault, or for each pair. It goes by no point, since a repair changes those.
func trialFacts(trials []diagnosis.Trial) (all []record.Expectation) {
	alike := map[string][]diagnosis.Trial{}
	for _, t := range trials {
		name := t.Request + stepMark + column(t.Script)
		alike[name] = append(alike[name], t)
	}
	for _, name := range slices.Sorted(maps.Keys(alike)) {
		got := string(diagnosis.Kept)
		if slices.ContainsFunc(alike[name], func(t diagnosis.Trial) bool { return t.Status != diagnosis.Kept }) {
			got = tally(alike[name])
		}
		all = append(all, record.Expectation{Name: name, Got: got, Passed: true})
	}
	return all
}

// polled reports whether the number of such requests is a matter of timing.
func polled(o *evidence.Observation) bool {
	return o.HTTP.FollowUp || slices.Contains([]evidence.Role{evidence.RoleTraffic, evidence.RoleReady, evidence.RoleHealth}, o.HTTP.Role)
}

type reader struct {
	diagnosis diagnosis.Diagnosis
	firstDump *evidence.Observation
	health    evidence.Observations
	// loaded marks the steps with slow requests, and held those in which writes were locked out.
	loaded, held map[evidence.Step]bool
}

func (r reader) fact(o *evidence.Observation) (subject, value string) {
	switch {
	case o.HTTP != nil:
		return r.request(o)
	case o.Rows != nil:
		return fmt.Sprint("rows for key ", o.Rows.Key), fmt.Sprint(o.Rows.Count)
	case o.Stacks != nil && o != r.firstDump:
		return "busy " + o.Stacks.Dump.Tasks.Runtime().Noun() + "s", moved(stacks.Busy(r.firstDump.Stacks.Dump, o.Stacks.Dump))
	case o.Descriptors != nil:
		return "open descriptors", fmt.Sprint(len(o.Descriptors.List))
	case o.Files != nil:
		return "files", fmt.Sprint(len(o.Files.Names))
	case o.Sessions != nil && o.Step == evidence.StepEnd:
		return "database sessions", fmt.Sprint(len(o.Sessions.List))
	case o.Sessions != nil && !r.held[o.Step]:
		return "sessions idle in transaction", fmt.Sprint(o.Sessions.InTransaction())
	case o.Exit != nil:
		return fmt.Sprint("the end of instance ", o.Instance), o.Exit.String()
	case o.Log != nil:
		return fmt.Sprint("secrets in the output of instance ", o.Instance), fmt.Sprint(len(o.Log.Secrets))
	}
	return "", ""
}

func (r reader) request(o *evidence.Observation) (subject, value string) {
	subject, value = string(o.HTTP.Role)+" replies", o.HTTP.Answer()
	switch {
	case o.Step == evidence.StepRace:
		return "", "" // Which attempt wins is chance.
	case o.HTTP.Role == evidence.RoleLimit:
		value = fmt.Sprintf("%d → %s", o.HTTP.Size, value)
	case o.HTTP.Outcome == evidence.Dropped && o.HTTP.Status != 0:
		value += " cut off"
	case o.HTTP.Role == evidence.RoleHealth && r.loaded[o.Step] && o.Succeeded() && r.late(o):
		value += " late"
	}
	if o.Instance > 1 {
		subject += fmt.Sprint(" on instance ", o.Instance)
	}
	return subject, value
}

// late holds for a health reply about as slow as one that broke a promise. The promise may cite only the load's repeat.
func (r reader) late(o *evidence.Observation) bool {
	return slices.ContainsFunc(r.health, func(cited *evidence.Observation) bool {
		return r.loaded[cited.Step] && o.Took() >= cited.Took()/2 && r.breaksPromise(cited)
	})
}

func (r reader) breaksPromise(o *evidence.Observation) bool {
	return slices.ContainsFunc(r.diagnosis.Promises, func(p diagnosis.Promise) bool {
		return p.Status == diagnosis.Broken && slices.ContainsFunc(p.Evidence, func(c diagnosis.Citation) bool { return c.ID == o.ID })
	})
}

func moved(busy stacks.Tasks) string {
	counts := map[string]int{}
	for _, g := range busy {
		counts[g.State] += g.Count
	}
	var parts []string
	for state, n := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", n, state))
	}
	if len(parts) == 0 {
		return "none"
	}
	slices.Sort(parts)
	return strings.Join(parts, " + ")
}
