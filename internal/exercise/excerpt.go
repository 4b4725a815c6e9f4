package exercise

import (
	"math"
	"slices"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/report"
)

// A case of a sweep or a race has the telltale trial of every fault of its family, each on a fresh copy.
// So neither which trials it shows nor how they were run depends on the answer.

func telltales(p Pick) (all []measure.Telltale) {
	names := p.Disguise.Names()
	for _, f := range p.Family.Faults {
		t := f.Telltale
		t.Request, t.Other = names.Rename(t.Request), names.Rename(t.Other)
		if t.Request != "" && !slices.Contains(all, t) {
			all = append(all, t)
		}
	}
	return all
}

// searchFor runs some trials and no others: they pass for the suspects of a shard that is empty.
func searchFor(trials []measure.Telltale) target.Search {
	return target.Search{Shard: math.MaxInt, Shards: math.MaxInt, Suspects: func(sofar evidence.Observations) (suspects [][]evidence.Script) {
		if len(sofar.In(evidence.StepFresh)) > 0 {
			return nil
		}
		for _, script := range scriptsOf(trials, sofar.Of(evidence.KindPlan)) {
			suspects = append(suspects, []evidence.Script{script})
		}
		return suspects
	}}
}

// scriptsOf finds each trial's point. For a request that lacks it, the last point that is still free stands in.
func scriptsOf(trials []measure.Telltale, plans evidence.Observations) (scripts []evidence.Script) {
	for _, t := range trials {
		plan := plans.Where(func(o *evidence.Observation) bool { return o.Plan.Request == t.Request }).First()
		if plan == nil || len(plan.Plan.Points) == 0 {
			continue
		}
		script := evidence.Script{Request: t.Request, Other: t.Other, Fault: t.Fault, Point: t.Among(plan.Plan.Points)}
		if t.Point != "" && script.Point == 0 {
			for script.Point = len(plan.Plan.Points); script.Point > 1 && slices.Contains(scripts, script); {
				script.Point--
			}
		}
		scripts = append(scripts, script)
	}
	return scripts
}

// excerpt keeps the plans, the trials, what they are compared with, and the first output.
// How many processes a run took would hint at its fault.
func excerpt(whole report.Subject) report.Subject {
	all, needed := whole.Bundle.Observations, references(whole.Bundle.Observations)
	cut := &evidence.Bundle{Index: whole.Bundle.Index}
	for _, original := range all {
		switch o := *original; {
		case o.Plan != nil:
			o.Plan = new(*o.Plan)
			o.Plan.Trials = len(all.Where(func(t *evidence.Observation) bool { return isTrial(t) && t.Trial.Request == o.Plan.Request }))
			cut.Observations = append(cut.Observations, &o)
		case o.Log != nil && o.Instance == 1:
			o.Log = new(*o.Log)
			fallthrough
		case isTrial(original) || slices.Contains(needed, original):
			cut.Observations = append(cut.Observations, &o)
		}
	}
	cut.Number()
	run := *whole.Run
	run.Diagnosis = classify.Bundle(cut)
	return report.Subject{Run: &run, Bundle: cut}
}

func isTrial(o *evidence.Observation) bool { return o.Trial != nil && !o.Trial.IsReference() }

// references lists, for each copy that has a trial, its first run of each script with no fault.
// A sweep also needs one such run twice for each request, to show which values differ anyway.
func references(all evidence.Observations) (needed evidence.Observations) {
	repeated := map[evidence.Script]bool{}
	for _, trial := range all.Where(isTrial) {
		runs := map[evidence.Script]int{}
		for _, o := range all.Of(evidence.KindTrial).Where(func(o *evidence.Observation) bool { return o.Trial.Copy == trial.Trial.Copy && !isTrial(o) }) {
			script := o.Trial.Script
			if runs[script]++; runs[script] == 1 || trial.Trial.Other == "" && !repeated[script] {
				needed, repeated[script] = append(needed, o), repeated[script] || runs[script] > 1
			}
		}
	}
	return needed
}
