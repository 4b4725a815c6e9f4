package lab

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/service"
)

// Options vary a scenario's run.
type Options struct {
	// Hold replaces the family's default.
	Hold time.Duration
	// Out is the parent of the run's folder. If it is empty, nothing is saved.
	Out string
	// Disguise hides the lab's names. Expectations use those, so a disguised
	// run is held to its diagnosis alone.
	Disguise disguise.Disguise
	// Search varies the trials of a sweep or a race.
	Search target.Search
}

// Run runs one scenario and holds it to its expectations. After an error the
// run is incomplete, and the bundle is nil if nothing had been gathered.
func (l *Lab) Run(ctx context.Context, s faults.Scenario, options Options) (*record.Run, *evidence.Bundle, error) {
	run := &record.Run{Profile: s.Profile, Variant: string(s.Variant), Symptom: s.Family.Symptom}
	p, _ := probe.Named(s.Family.Probe)
	bundle, err := l.perform(ctx, job{
		run: run, probe: p, out: options.Out, label: s.Profile + "-" + string(s.Variant), access: evidence.Shared,
		target: func(scale int) (*target.Target, error) {
			hold := cmp.Or(options.Hold, s.Family.Hold) * time.Duration(scale)
			t, err := s.Target(service.Spec{Hold: hold, Scale: scale, Disguise: options.Disguise})
			if err == nil {
				t.Search = options.Search
			}
			return t, err
		},
		judge: func(b *evidence.Bundle) {
			if options.Disguise == 0 {
				run.Expectations = Expect(s, b)
			}
			run.Expectations = append(run.Expectations, ExpectDiagnosis(s.Answer(), run))
			run.Conclude(statusOf(run, b))
		},
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", s, err)
	}
	return run, bundle, err
}

// Expect holds a bundle to a scenario's expectations.
func Expect(s faults.Scenario, b *evidence.Bundle) []record.Expectation {
	var results []record.Expectation
	for _, e := range s.Expectations(b.Has(evidence.HasDatabase)) {
		if want := e.Want(s.Variant); want != "" {
			got, detail := e.Take(b.Observations)
			results = append(results, expectation(e.Name, want, got, detail))
		}
	}
	return results
}

// ExpectDiagnosis holds a run's diagnosis to an answer.
func ExpectDiagnosis(want string, run *record.Run) record.Expectation {
	return expectation("diagnosis", want, run.Diagnosis.Answer(), "")
}

func expectation(name, want, got, detail string) record.Expectation {
	return record.Expectation{Name: name, Want: want, Got: got, Detail: detail, Passed: got == want}
}

// statusOf does not count an expectation as failed where the evidence for it could not be gathered.
func statusOf(run *record.Run, b *evidence.Bundle) record.Status {
	switch {
	case len(run.Unmet()) == 0:
		return record.Passed
	case run.Diagnosis.Verdict == diagnosis.Inconclusive, len(b.Observations.Of(evidence.KindGap)) > 0:
		return record.Inconclusive
	}
	return record.Failed
}
