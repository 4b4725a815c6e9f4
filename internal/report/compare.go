package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// Comparison is what changed between two runs, and what did not.
type Comparison struct {
	Changed, Same []Difference
	// OneSided is what only one run measured, which is no evidence of a change.
	OneSided []Difference
}

// Difference is one thing as both runs showed it. A side is nil where it was not measured.
type Difference struct {
	record.Pair
	// Step is set where the name alone does not say when.
	Step string
}

// stepMark separates a fact's subject from its step.
const stepMark = "\x00"

// compare goes by the expectations where both runs have those of one profile,
// and otherwise by the bundles alone.
func compare(left, right *Side) *Comparison {
	a, b, read := left.Run, right.Run, (*Side).reading
	if a.Profile != b.Profile || len(a.Expectations) < 2 || len(b.Expectations) < 2 {
		a, b = &record.Run{Expectations: facts(left.Bundle, a.Diagnosis)}, &record.Run{Expectations: facts(right.Bundle, b.Diagnosis)}
		read = (*Side).absence
	}
	c := &Comparison{}
	for _, pair := range record.SideBySide(a, b) {
		d := Difference{Pair: pair}
		if d.Left == nil {
			d.Left = read(left, pair.Name)
		}
		if d.Right == nil {
			d.Right = read(right, pair.Name)
		}
		switch d.Name, d.Step, _ = strings.Cut(pair.Name, stepMark); {
		case !measured(d.Left) || !measured(d.Right):
			c.OneSided = append(c.OneSided, d)
		case d.Left.Got == d.Right.Got && detailsAgree(d.Left.Detail, d.Right.Detail):
			c.Same = append(c.Same, d)
		default:
			c.Changed = append(c.Changed, d)
		}
	}
	return c
}

func measured(e *record.Expectation) bool { return e != nil && e.Got != measure.Unseen }

// reading takes a measure of which only the other twin had to show a value.
func (s *Side) reading(name string) *record.Expectation {
	entry, err := faults.Find(s.Run.Profile)
	if err != nil {
		return nil
	}
	for _, e := range entry.Expectations(s.Bundle.Has(evidence.HasDatabase)) {
		if e.Name == name {
			got, detail := e.Take(s.Bundle.Observations)
			return &record.Expectation{Name: name, Got: got, Detail: detail, Passed: true}
		}
	}
	return nil
}

const effects = "calls to the dependency"

// absence reads a fact that a run lacks. Side effects are always watched for, so a step with no record of one had none.
func (s *Side) absence(name string) *record.Expectation {
	subject, step, _ := strings.Cut(name, stepMark)
	if subject != effects || !s.Bundle.Has(evidence.HasEffect) ||
		!slices.ContainsFunc(s.Bundle.Observations, func(o *evidence.Observation) bool { return probe.Caption(o.Step) == step }) {
		return nil
	}
	return &record.Expectation{Name: name, Got: "none", Passed: true}
}

// detailsAgree overlooks what varies from run to run: a time, unless it moves far, and the size of a sample.
func detailsAgree(a, b string) bool {
	const farBy, farTimes = 200 * time.Millisecond, 3
	parse := func(detail string) (time.Duration, error) {
		return time.ParseDuration(strings.ReplaceAll(strings.TrimPrefix(detail, "in "), " ", ""))
	}
	x, errX := parse(a)
	y, errY := parse(b)
	if errX == nil && errY == nil {
		return (x-y).Abs() < farBy || max(x, y) < farTimes*min(x, y)
	}
	return a == b || strings.HasPrefix(a, "of ") && strings.HasPrefix(b, "of ")
}

// facts sums a bundle up, a step and a subject at a time, in words that do not
// vary from one run of a service to the next.
func facts(b *evidence.Bundle, d diagnosis.Diagnosis) []record.Expectation {
	if len(d.Trials) > 0 {
		return trialFacts(d.Trials)
	}
	var names []string
	values := map[string][]string{}
	r := reader{diagnosis: d, loaded: map[evidence.Step]bool{}, held: map[evidence.Step]bool{}, firstDump: b.Observations.Of(evidence.KindStacks).First()}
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
		values[name] = append(seen, value)
	}
	var all []record.Expectation
	for _, name := range names {
		all = append(all, record.Expectation{Name: name, Got: clip(strings.Join(values[name], ", ")), Passed: true})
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
	// loaded marks the steps with slow requests, and held those in which writes were locked out.
	loaded, held map[evidence.Step]bool
}

func (r reader) fact(o *evidence.Observation) (subject, value string) {
	switch {
	case o.HTTP != nil:
		return r.request(o)
	case o.Rows != nil:
		return fmt.Sprint("rows for key ", o.Rows.Key), fmt.Sprint(o.Rows.Count)
	case o.Call != nil && o.Call.Effect:
		return effects, fmt.Sprint("key ", o.Call.Key)
	case o.Stacks != nil && o != r.firstDump:
		return "busy goroutines", moved(stacks.Busy(r.firstDump.Stacks.Dump, o.Stacks.Dump))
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
	case o.HTTP.Role == evidence.RoleHealth && r.loaded[o.Step] && o.Succeeded() && r.breaksPromise(o):
		value += " late"
	}
	if o.Instance > 1 {
		subject += fmt.Sprint(" on instance ", o.Instance)
	}
	return subject, value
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
