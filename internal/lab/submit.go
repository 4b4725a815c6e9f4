package lab

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// Submitted is the variant of a run of a learner's service.
const Submitted = "submitted"

// tryTimeout bounds the check of a duty by ordinary requests.
const tryTimeout = 10 * time.Second

// ServiceError is why a learner's service could not be probed to the end, such as that it does not start.
type ServiceError struct{ error }

// Describer gives a learner's service as a target, with its windows widened by a factor.
type Describer func(scale int) (*target.Target, error)

// Submit replays a fault's probe on a learner's service. The run passes if every promise is kept and
// the family's duties are done. Nothing of the fixed twin is expected, since any sound repair will do.
func (l *Lab) Submit(ctx context.Context, e faults.Entry, describe Describer, out string) (*record.Run, *evidence.Bundle, error) {
	t, err := describe(1)
	if err == nil && t.Database != target.NoDatabase {
		_, err = l.Postgres(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	module := e.Family.Module()
	var tried []record.Expectation
	if module.Try != nil {
		tried = append(tried, l.try(ctx, t, module.Try))
	}
	run, bundle, err := l.replay(ctx, e, describe, tried, out)
	if err != nil || !run.Passed || module.Strain == nil {
		return run, bundle, err
	}
	return l.replay(ctx, e, func(scale int) (*target.Target, error) {
		t, err := describe(scale)
		if err == nil {
			module.Strain(t)
		}
		return t, err
	}, tried, out)
}

func (l *Lab) replay(ctx context.Context, e faults.Entry, describe Describer, tried []record.Expectation, out string) (*record.Run, *evidence.Bundle, error) {
	run := &record.Run{Profile: e.Profile, Variant: Submitted, Symptom: e.Family.Symptom, Expectations: tried}
	p, _ := probe.Named(e.Family.Probe)
	began := false
	bundle, err := l.perform(ctx, job{
		run: run, probe: p, out: out, label: e.Profile + "-submitted", access: evidence.Private, confirm: true,
		target: func(scale int) (*target.Target, error) { began = true; return describe(scale) },
		judge:  func(b *evidence.Bundle) { JudgeRepair(run, b, e) },
	})
	if _, ofTheDisk := errors.AsType[*fs.PathError](err); err != nil && began && !ofTheDisk && ctx.Err() == nil {
		err = ServiceError{err}
	}
	return run, bundle, err
}

// JudgeRepair fails a neglected duty even if the diagnosis is inconclusive, as that of a service that does nothing is.
// A duty for which the evidence could not be gathered decides nothing.
func JudgeRepair(run *record.Run, b *evidence.Bundle, e faults.Entry) {
	for _, duty := range e.Family.Module().Duties {
		got, detail := duty.Take(b.Observations)
		run.Expectations = append(run.Expectations, expectation(duty.Name, "yes", got, detail))
	}
	neglected := len(run.Unmet()) > 0
	switch judgeCheck(run, nil); {
	case !neglected, run.Status == record.Failed:
	case slices.ContainsFunc(b.Observations, func(o *evidence.Observation) bool { return o.Gap != nil && !o.Gap.MissedWindow }):
		run.Conclude(record.Inconclusive)
	default:
		run.Conclude(record.Failed)
	}
	run.Expectations = append(run.Expectations, ExpectDiagnosis(string(diagnosis.Healthy), run))
}

// try checks a duty on an instance of its own, so that the probe's starts from rest.
func (l *Lab) try(ctx context.Context, t *target.Target, check func(context.Context, string) error) record.Expectation {
	h := harness.New(ctx, t, l.Postgres)
	if in := h.Launch(harness.Options{Unwatched: true}); h.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, tryTimeout)
		defer cancel()
		h.Fail(check(ctx, "http://"+in.Address()))
	}
	got := "yes"
	if _, err := h.Close(""); err != nil {
		got = "no: " + err.Error()
	}
	return expectation("it serves ordinary clients", "yes", got, "")
}
