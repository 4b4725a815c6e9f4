package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// CheckOptions vary a check.
type CheckOptions struct {
	// Probes narrows the check. None means all whose keys are there.
	Probes []evidence.Probe
	// Out is the parent of the runs' folders, which only their owner can read. If it is empty, nothing is saved.
	Out string
	// Progress, if set, is told of each stage as it begins, and of each of its trials as that ends.
	Progress func(stage string, done, total int)
	// Ended, if set, is shown the result so far after each probe that has come to its end or to a finding.
	Ended func(*record.Check)
	// Search has the one trial to run, the jobs and the shard.
	Search target.Search
}

// Check builds a user's service and starts it afresh for each probe. The probes
// run one after another, since instances may share files in the service's folder.
// After an error the result has the probes that had run.
func (l *Lab) Check(ctx context.Context, file *checkfile.File, options CheckOptions) (result *record.Check, err error) {
	if options.Progress == nil {
		options.Progress = func(string, int, int) {}
	}
	result = &record.Check{Verdict: diagnosis.Inconclusive, Probes: []*record.Run{}}
	if only := options.Search.Only; only != nil {
		if options.Probes, err = probeOf(*only, file.Target); err != nil {
			return result, err
		}
	}
	probes, skipped := plan(file, options.Probes)
	result.Skipped = skipped
	options.Progress("build", 0, 0)
	cleanUp, err := harness.Build(ctx, file.Target)
	defer func() { err = cmp.Or(err, cleanUp()) }()
	if err != nil {
		return result, err
	}
	if len(file.Target.Migrate) > 0 {
		options.Progress("migrate", 0, 0)
	}
	template, err := harness.Migrate(ctx, file.Target, l.Postgres)
	if template != nil {
		defer func() { err = cmp.Or(err, template.Drop(ctx)) }()
	}
	if err != nil {
		return result, err
	}
	runs := 0
	for _, p := range probes {
		for _, v := range variants(file, p.Name) {
			if runs++; !isAskedFor(options.Search, p, v, runs) {
				continue
			}
			run := &record.Run{Probe: p.Name, Request: v.request}
			options.Progress(run.Title(), 0, 0)
			v.target.Migrated, v.target.Search = template, options.reporting(run, result)
			_, err := l.perform(ctx, job{
				run: run, probe: p, out: options.Out, label: "check-" + string(p.Name), access: evidence.Private, confirm: true,
				target: func(scale int) (*target.Target, error) { return v.target.Widened(scale), nil },
				judge:  func(*evidence.Bundle) { judgeCheck(run, file.Accept) },
			})
			result.Probes = append(result.Probes, run)
			if options.Ended != nil && (err == nil || len(run.Diagnosis.Findings) > 0) {
				options.Ended(result)
			}
			if err != nil {
				return result, fmt.Errorf("probe %s: %w", run.Title(), err)
			}
		}
	}
	result.Verdict = map[record.Status]diagnosis.Verdict{
		record.Passed: diagnosis.Healthy, record.Failed: diagnosis.Fault, record.Inconclusive: diagnosis.Inconclusive,
	}[record.Worst(result.Probes)]
	return result, nil
}

// A variant is the target of one run, with the request that tells it from the probe's other runs.
type variant struct {
	target  target.Target
	request string
}

// variants gives starve a run for each slow request, cancel one for each stream, repeat one
// for each listed request, and any other probe one run.
func variants(file *checkfile.File, name evidence.Probe) []variant {
	var all []variant
	t := *file.Target
	switch name {
	case evidence.Starve:
		for _, t.Slow = range file.Slow {
			all = append(all, variant{t, harness.Shown(&t, t.Slow.Request)})
		}
	case evidence.Cancel:
		for _, t.Stream = range file.Streams {
			all = append(all, variant{t, harness.Shown(&t, t.Stream.Request)})
		}
	case evidence.Repeat:
		t.Write = nil // or the bundle would keep each call that looks like its effect
		for _, request := range file.Target.Requests {
			t.Requests = []target.Named{request}
			all = append(all, variant{t, request.Name})
		}
		return all
	}
	if len(all) < 2 {
		return []variant{{target: *file.Target}}
	}
	return all
}

// plan picks the probes. With none to run, the service is still started, so that a mistake shows.
func plan(file *checkfile.File, named []evidence.Probe) (probes []probe.Probe, skipped []record.Skip) {
	skipped = []record.Skip{}
	for _, p := range probe.All {
		asked := slices.Contains(named, p.Name)
		switch {
		case !asked && (len(named) > 0 || p.Name == evidence.Config):
		case !p.Applies(file.Target):
			skipped = append(skipped, record.Skip{Probe: p.Name, Reason: "it needs " + p.Needs})
		case !asked && p.Name == evidence.Stop && !file.SpeaksOfStopping:
			skipped = append(skipped, record.Skip{Probe: p.Name, Reason: "it needs write, grace or removed_on_exit"})
		default:
			probes = append(probes, p)
			for _, option := range p.Options {
				if !slices.Contains(file.Target.Features(), option.Feature) {
					skipped = append(skipped, record.Skip{Probe: p.Name, Step: option.What, Reason: "it needs " + option.Key})
				}
			}
		}
	}
	if len(probes) == 0 {
		probes = append(probes, probe.None)
	}
	return probes, skipped
}

func judgeCheck(run *record.Run, accept map[string]string) {
	status := record.Passed
	// Accepting a finding does not make up for a probe that did not take effect.
	if run.Diagnosis.Verdict == diagnosis.Inconclusive || run.Diagnosis.Unproved != "" {
		status = record.Inconclusive
	}
	run.Accepted = map[string]string{}
	for _, f := range run.Diagnosis.Findings {
		if reason := cmp.Or(accept[f.Title()], accept[string(f.Cause)]); reason != "" {
			run.Accepted[f.Title()] = reason
		} else {
			status = record.Failed
		}
	}
	run.Conclude(status)
}
