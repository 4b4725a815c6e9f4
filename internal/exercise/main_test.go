package exercise

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/report"
)

var testLab *lab.Lab

func TestMain(m *testing.M) {
	faults.ServeIfChild()
	postgres.ScrubEnvironment()
	// Under the race detector, a service otherwise sleeps for a second before it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	var err error
	if testLab, err = lab.New("", report.RunPage); err != nil {
		panic(err)
	}
	status := m.Run()
	if err := testLab.Close(); err != nil {
		panic(err)
	}
	os.Exit(status)
}

// recording is one real disguised run, with a seed that draws it from its fault alone.
type recording struct {
	Pick
	report.Subject
	seed uint64
}

// recordings has every scenario by name. As a Runner it replays them.
type recordings map[string]*recording

func (all recordings) Run(_ context.Context, s faults.Scenario, _ lab.Options) (*record.Run, *evidence.Bundle, error) {
	r := all[s.String()]
	return r.Run, r.Bundle, nil
}

var recordAll = sync.OnceValues(func() (recordings, error) {
	all := recordings{}
	var group errgroup.Group
	group.SetLimit(4)
	// The seeds are long, so that finding one in a case is no accident.
	seed := uint64(7_340_918_265_000)
	for _, s := range faults.Scenarios(faults.All()) {
		r := &recording{}
		for r.Scenario != s {
			seed++
			r.seed, r.Pick = seed, Draw(seed, 1, []faults.Entry{s.Entry})[0]
		}
		all[s.String()] = r
		group.Go(func() (err error) {
			r.Subject, err = perform(context.Background(), testLab, r.Pick)
			return err
		})
	}
	return all, group.Wait()
})

func recorded(t testing.TB) recordings {
	t.Helper()
	return must(recordAll())(t)
}

func (r *recording) solution() Solution { return solve("ghjkmnpq-01", r.Pick, r.Subject) }

// ownAnswer is what the classifier would hand in.
func (r *recording) ownAnswer() Answer {
	d := r.Run.Diagnosis
	a := Answer{Causes: Causes{lab.Answer(d)}}
	if len(d.Findings) > 0 {
		d.Evidence, d.RuledOut = d.Findings[0].Evidence, d.Findings[0].RuledOut
	}
	for _, c := range d.Evidence {
		a.Evidence = append(a.Evidence, c.ID)
	}
	for _, rival := range d.RuledOut {
		a.Evidence = append(a.Evidence, rival.Evidence...)
	}
	return a
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func noProgress(int) {}

// scripted is a Runner whose runs come out as listed.
type scripted struct {
	recordings
	statuses []record.Status
}

func (s *scripted) Run(ctx context.Context, scenario faults.Scenario, options lab.Options) (*record.Run, *evidence.Bundle, error) {
	if len(s.statuses) == 0 {
		return nil, nil, errors.New("the lab broke")
	}
	run, bundle, _ := s.recordings.Run(ctx, scenario, options)
	changed := *run
	changed.Conclude(s.statuses[0])
	s.statuses = s.statuses[1:]
	return &changed, bundle, nil
}

func TestOnlyAnInconclusiveRunIsTriedAgain(t *testing.T) {
	pick := recorded(t)["B buggy"].Pick
	for _, c := range []struct {
		statuses []record.Status
		fair     bool
	}{
		{[]record.Status{record.Inconclusive, record.Passed}, true},
		{[]record.Status{record.Failed, record.Passed}, false},
		{[]record.Status{record.Inconclusive, record.Inconclusive, record.Inconclusive, record.Passed}, false},
	} {
		if _, err := perform(t.Context(), &scripted{recorded(t), c.statuses}, pick); (err == nil) != c.fair {
			t.Errorf("runs that end %v gave %v", c.statuses, err)
		}
	}
}

// BenchmarkNewCase times a case from its draw to its folder, with PostgreSQL already up.
func BenchmarkNewCase(b *testing.B) {
	for _, e := range faults.All() {
		b.Run(e.Profile, func(b *testing.B) {
			pool, seed := []faults.Entry{e}, uint64(0)
			for Draw(seed, 1, pool)[0].Variant != fault.Buggy {
				seed++
			}
			for b.Loop() {
				batch, dir := must(NewBatch(b.Context(), testLab, seed, 1, pool, noProgress))(b), b.TempDir()
				must(batch.Save(dir, dir+"/key.json"))(b)
			}
		})
	}
}
