// Package lab joins the stages: it has the driver replay a probe, saves the
// evidence, has the classifier read it, and holds the result to what was expected.
package lab

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/driver"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/postgres"
)

// maxAttempts bounds the tries at a missed window, each twice as wide as the last.
const maxAttempts = 3

// Lab runs probes. Its runs share one PostgreSQL server, opened when first
// needed. It is safe for concurrent use.
type Lab struct {
	databaseURL string
	render      Renderer

	opening sync.Once
	server  *postgres.Server
	openErr error
}

// Renderer draws the page that is saved in a run's folder. With a nil one, no page is saved.
type Renderer func(*record.Run, *evidence.Bundle) ([]byte, error)

// New makes a lab on the given server or, with an empty URL, on a private cluster.
func New(databaseURL string, render Renderer) (*Lab, error) {
	if err := postgres.CheckURL(databaseURL); err != nil {
		return nil, err
	}
	return &Lab{databaseURL: databaseURL, render: render}, nil
}

// Postgres opens the lab's server, the first time that it is called.
func (l *Lab) Postgres(ctx context.Context) (*postgres.Server, error) {
	l.opening.Do(func() { l.server, l.openErr = postgres.Open(ctx, l.databaseURL) })
	return l.server, l.openErr
}

// Close removes what the lab has made in PostgreSQL. No run may be under way.
func (l *Lab) Close() error {
	if l.server == nil {
		return nil
	}
	return l.server.Close()
}

// job is one probe on one target, from start to saved folder.
type job struct {
	run   *record.Run
	probe probe.Probe
	// target gives the target with its windows widened by a factor.
	target func(scale int) (*target.Target, error)
	// judge sets the status of a complete run.
	judge func(*evidence.Bundle)
	// confirm has a finding that timing could explain seen again on a fresh process before it is reported.
	confirm bool
	// With no out, nothing is saved.
	out, label string
	access     evidence.Access
}

// perform is the whole pipeline. After an error the bundle holds what was gathered.
func (l *Lab) perform(ctx context.Context, t job) (bundle *evidence.Bundle, err error) {
	go binarySum() // alongside the probe
	run := t.run
	run.Probe, run.Began = t.probe.Name, time.Now()
	run.Conclude(record.Incomplete)
	if t.out != "" {
		if run.Dir, err = record.NewDir(t.out, t.label, t.access); err != nil {
			return nil, err
		}
	}
	seen := sightings{every: t.probe.Name == evidence.Repeat}
	for {
		if bundle, err = l.attempt(ctx, t, 1<<run.Missed); bundle == nil || len(bundle.Observations) == 0 {
			if os.Remove(run.Dir) == nil { // unless it has the evidence of an earlier attempt
				run.Dir = ""
			}
			return nil, err
		}
		run.Diagnosis = classify.Bundle(bundle)
		var earlier string
		switch {
		case err != nil:
			return bundle, cmp.Or(err, finish(run, bundle, t.access, l.render))
		// A user's finding stands whatever else was missed, since another try might not show it.
		case run.Diagnosis.MissedWindow && run.Missed+1 < maxAttempts && (!t.confirm || len(run.Diagnosis.Findings) == 0):
			run.Missed++
			earlier = fmt.Sprintf("missed-%d", run.Missed)
		case t.confirm && seen.again(run.Diagnosis):
			earlier = fmt.Sprintf("earlier-%d", seen.runs)
		default:
			run.Diagnosis = seen.settle(run.Diagnosis)
			t.judge(bundle)
			return bundle, finish(run, bundle, t.access, l.render)
		}
		if err := keepEvidence(run, earlier); err != nil {
			return bundle, err
		}
	}
}

// attempt saves the evidence before anything judges it.
func (l *Lab) attempt(ctx context.Context, t job, scale int) (*evidence.Bundle, error) {
	described, err := t.target(scale)
	if err != nil {
		return nil, err
	}
	if described.Search.Suspects == nil {
		described.Search.Suspects = classify.Suspects
	}
	if t.run.Dir == "" {
		return driver.Run(ctx, described, t.probe, l.Postgres, nil)
	}
	index := evidence.Index{Format: evidence.Format, Probe: t.probe.Name, Features: described.Features()}
	path := filepath.Join(t.run.Dir, record.JournalFile)
	journal, err := evidence.NewJournal(path, index, t.access)
	if err != nil {
		return nil, err
	}
	bundle, err := driver.Run(ctx, described, t.probe, l.Postgres, journal.Append)
	journal.Close()
	if len(bundle.Observations) == 0 {
		os.Remove(path)
		return bundle, err
	}
	return bundle, cmp.Or(err, t.run.SaveEvidence(bundle, t.access))
}

func keepEvidence(run *record.Run, as string) error {
	if run.Dir == "" {
		return nil
	}
	return os.Rename(filepath.Join(run.Dir, record.EvidenceDir), filepath.Join(run.Dir, as))
}

// finish writes run.json and the report beside the evidence.
func finish(run *record.Run, bundle *evidence.Bundle, access evidence.Access, render Renderer) error {
	run.Binary, run.Seconds = binarySum(), float64(time.Since(run.Began).Milliseconds())/1000
	run.Began = run.Began.UTC().Truncate(time.Second)
	if run.Dir == "" {
		return nil
	}
	if err := run.Save(access); err != nil || render == nil {
		return err
	}
	page, err := render(run, bundle)
	if err != nil {
		return err
	}
	return run.WriteFile(record.ReportFile, page, access)
}

// binarySum is empty if the binary can no longer be read.
var binarySum = sync.OnceValue(func() string {
	path, _ := os.Executable()
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
})
