package exercise

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
)

// The files of a case's folder, beside its evidence.
const (
	PageFile     = "case.html"
	BriefingFile = "case.json"
)

// Runner runs scenarios, as a lab.Lab does.
type Runner interface {
	Run(context.Context, faults.Scenario, lab.Options) (*record.Run, *evidence.Bundle, error)
}

// Case is what a learner gets.
type Case struct {
	ID    string `json:"id"`
	Batch string `json:"batch"`
	Briefing
	Bundle *evidence.Bundle `json:"-"`
}

// perform runs a pick. Only a run that the classifier solves makes a fair case.
// The scenario's answer is known, so a run that goes otherwise is put down to a busy machine, and made again.
func perform(ctx context.Context, runner Runner, p Pick) (subject report.Subject, err error) {
	const tries = 4
	for try := range tries {
		if subject, err = runOnce(ctx, runner, p, try); err == nil || ctx.Err() != nil {
			break
		}
	}
	return subject, err
}

func runOnce(ctx context.Context, runner Runner, p Pick, try int) (report.Subject, error) {
	options, trials := lab.Options{Disguise: p.Disguise}, telltales(p)
	if trials != nil {
		options.Search = searchFor(trials)
	}
	if p.Family.Probe == evidence.Starve {
		// Its dumps must fit into the hold, and a busy machine makes them slow.
		options.Hold = p.Family.Hold << try
	}
	run, bundle, err := runner.Run(ctx, p.Scenario, options)
	if err != nil {
		return report.Subject{}, err
	}
	subject := report.Subject{Run: run, Bundle: bundle}
	if trials != nil {
		subject = excerpt(subject)
	}
	if got := subject.Run.Diagnosis.Answer(); !run.Passed || got != p.Answer() {
		return report.Subject{}, fmt.Errorf("%s was diagnosed as %s, so it makes no fair case: see diaglab verify --profile %s", p.Scenario, got, p.Profile)
	}
	return subject, nil
}

// Batch is some cases with their key.
type Batch struct {
	Cases []Case
	Key   *Key
}

// NewBatch runs the picks that were drawn with a seed, several at a time. progress is called after each.
func NewBatch(ctx context.Context, runner Runner, seed uint64, picks []Pick, progress func(done int)) (*Batch, error) {
	b := &Batch{Cases: make([]Case, len(picks)), Key: &Key{Format: Format, Batch: newBatchID(), Seed: seed, Cases: make([]Solution, len(picks))}}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lab.DefaultJobs() * 3 / 5) // A crowded machine spoils runs.
	var mu sync.Mutex
	done := 0
	for i, p := range picks {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			subject, err := perform(ctx, runner, p)
			if err != nil {
				return err
			}
			id := caseID(b.Key.Batch, i)
			b.Cases[i], b.Key.Cases[i] = Case{id, b.Key.Batch, p.Brief(), subject.Bundle}, solve(id, p, subject)
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done)
			return nil
		})
	}
	return b, group.Wait()
}

// Save writes a folder under out for each case, and then the key. It leaves no
// case behind without its key. The cases are written together, after all the
// runs, so that the times of their files do not tell how long each took.
func (b *Batch) Save(out, keyPath string) (dirs []string, err error) {
	defer func() {
		if err != nil {
			for _, dir := range dirs {
				err = errors.Join(err, os.RemoveAll(dir))
			}
		}
	}()
	if err := os.MkdirAll(out, 0o777); err != nil {
		return nil, err
	}
	for _, c := range b.Cases {
		dir := filepath.Join(out, c.ID)
		if err := os.Mkdir(dir, 0o777); err != nil {
			return dirs, err
		}
		dirs = append(dirs, dir)
		if err := c.save(dir); err != nil {
			return dirs, err
		}
	}
	return dirs, b.Key.Save(keyPath)
}

func (c Case) save(dir string) error {
	page, err := casePage{Case: c, BundleView: report.Blind(c.Bundle)}.render()
	if err != nil {
		return err
	}
	briefing, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(
		c.Bundle.Save(filepath.Join(dir, record.EvidenceDir), evidence.Shared),
		os.WriteFile(filepath.Join(dir, BriefingFile), append(briefing, '\n'), 0o666),
		os.WriteFile(filepath.Join(dir, PageFile), page, 0o666),
	)
}
