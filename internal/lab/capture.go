package lab

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/capture"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// Capture snapshots a running process into a folder under out that only its
// owner can read, and classifies it.
func Capture(ctx context.Context, options capture.Options, out string, render Renderer, progress func(snapshot int)) (*record.Run, diagnosis.Analysis, error) {
	dir, err := record.NewDir(out, "capture", evidence.Private)
	if err != nil {
		return nil, diagnosis.Analysis{}, err
	}
	run := &record.Run{Probe: evidence.Capture, Began: time.Now(), Dir: dir}
	bundle, err := capture.Take(ctx, options, progress)
	if len(bundle.Observations) == 0 {
		os.Remove(dir)
		return nil, diagnosis.Analysis{}, err
	}
	err = cmp.Or(err, run.SaveEvidence(bundle, evidence.Private))
	analysis := classify.Capture(bundle)
	run.Diagnosis, run.Suspects, run.Notices = analysis.Diagnosis, analysis.Suspects, analysis.Notices
	if judgeCheck(run, nil); err != nil {
		run.Conclude(record.Incomplete)
	}
	return run, analysis, cmp.Or(err, finish(run, bundle, evidence.Private, render))
}
