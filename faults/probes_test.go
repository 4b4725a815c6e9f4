package faults_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
)

// The driver and the classifier do not import each other, so no compiler notices a probe that only one of them knows.
func TestEveryProbeIsJudged(t *testing.T) {
	for _, p := range probe.All {
		doubt := facts.Of(&evidence.Bundle{Index: evidence.Index{Probe: p.Name, Complete: true}}).Doubt
		if doubt == nil || !strings.HasPrefix(doubt.Why, "The bundle lacks") {
			t.Errorf("%s needs a case in facts.Of that says what an empty bundle lacks; got %+v", p.Name, doubt)
		}
		if !slices.ContainsFunc(promises.All, func(promise promises.Promise) bool { return promise.Probe == p.Name }) {
			t.Errorf("%s has no promise in promises.All, so it would call any service healthy", p.Name)
		}
	}
}

func TestAStepHasOneCaptionInAllProbes(t *testing.T) {
	for _, p := range probe.All {
		for _, step := range p.Steps {
			if shown := probe.StepNamed(step.Name); shown != step {
				t.Errorf("%s has the step %+v, but reports show an earlier probe's: %+v", p.Name, step, shown)
			}
		}
	}
}
