package exercise

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/diaglab/diaglab/classify/diagnosis"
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

// The seeds are long, so that finding one in a case is no accident.
const firstSeed = 7_340_918_265_000

var recordAll = sync.OnceValues(func() (recordings, error) { return recordEach(faults.Scenarios(faults.All()), Draw) })

// recordHard has every pair of faults, and each family's herrings beside a fault and in a sound service.
var recordHard = sync.OnceValues(func() (recordings, error) {
	var scenarios []faults.Scenario
	for _, e := range faults.All() {
		herrings, place := herringsFor(e.Family.Probe), slices.Index(e.Family.Faults, e.Fault)
		if place < len(herrings) {
			sound := faults.Scenario{Entry: e, Variant: fault.Fixed, Herring: herrings[place]}
			scenarios = append(scenarios, sound, sound.Other())
		}
		for i, also := range e.Partners() {
			if also.Profile > e.Profile {
				scenarios = append(scenarios, faults.Scenario{Entry: e, Variant: fault.Buggy, Also: also, Herring: herrings[i%len(herrings)]})
			}
		}
	}
	return recordEach(scenarios, DrawHard)
})

func recordEach(scenarios []faults.Scenario, draw func(uint64, int, []faults.Entry) []Pick) (recordings, error) {
	all, seed := recordings{}, uint64(firstSeed)
	var group errgroup.Group
	group.SetLimit(4)
	for _, s := range scenarios {
		r := &recording{}
		for r.Scenario != s {
			seed++
			r.seed, r.Pick = seed, draw(seed, 1, []faults.Entry{s.Entry})[0]
		}
		all[s.String()] = r
		group.Go(func() (err error) {
			r.Subject, err = perform(context.Background(), testLab, r.Pick)
			return err
		})
	}
	return all, group.Wait()
}

func recordedWithHard(t testing.TB) recordings {
	t.Helper()
	all := maps.Clone(recorded(t))
	maps.Copy(all, must(recordHard())(t))
	return all
}

func recorded(t testing.TB) recordings {
	t.Helper()
	return must(recordAll())(t)
}

func (r *recording) solution() Solution { return solve("ghjkmnpq-01", r.Pick, r.Subject) }

// ownAnswer is what the classifier would hand in.
func (r *recording) ownAnswer() Answer {
	d := r.Run.Diagnosis
	a := Answer{Causes: Causes{d.Answer()}}
	for _, f := range append([]diagnosis.Finding{{Evidence: d.Evidence, RuledOut: d.RuledOut}}, d.Findings...) {
		for _, c := range f.Evidence {
			a.Evidence = append(a.Evidence, c.ID)
		}
		for _, rival := range f.RuledOut {
			a.Evidence = append(a.Evidence, rival.Evidence...)
		}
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

// scripted is a Runner whose runs come out as listed. One that is incomplete, or past the list, is an error.
type scripted struct {
	recordings
	statuses []record.Status
}

// scripting guards the statuses of any scripted, since a batch runs several cases at once.
var scripting sync.Mutex

func (s *scripted) Run(ctx context.Context, scenario faults.Scenario, options lab.Options) (*record.Run, *evidence.Bundle, error) {
	scripting.Lock()
	defer scripting.Unlock()
	status := record.Incomplete
	if len(s.statuses) > 0 {
		status, s.statuses = s.statuses[0], s.statuses[1:]
	}
	if status == record.Incomplete {
		return nil, nil, errors.New("the lab broke")
	}
	run, bundle, _ := s.recordings.Run(ctx, scenario, options)
	changed := *run
	changed.Conclude(status)
	return &changed, bundle, nil
}

func TestAnOddRunIsMadeAgain(t *testing.T) {
	picks, runner := Draw(1, 104, faults.All()), &scripted{recorded(t), slices.Repeat([]record.Status{record.Passed}, 104+3)}
	runner.statuses[9], runner.statuses[50], runner.statuses[103] = record.Failed, record.Inconclusive, record.Incomplete
	batch := must(NewBatch(t.Context(), runner, 1, picks, noProgress))(t)
	for i, p := range picks {
		if batch.Cases[i].Bundle == nil || batch.Key.Cases[i].Cause != p.Answer() {
			t.Errorf("case %d is %s, and its answer is %q", i+1, p, batch.Key.Cases[i].Cause)
		}
	}
	if len(runner.statuses) > 0 {
		t.Errorf("%d odd runs passed for cases", len(runner.statuses))
	}
	_, err := perform(t.Context(), &scripted{recorded(t), slices.Repeat([]record.Status{record.Failed}, 50)}, picks[0])
	wantError(t, err, "no fair case")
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
				batch, dir := must(NewBatch(b.Context(), testLab, seed, Draw(seed, 1, pool), noProgress))(b), b.TempDir()
				must(batch.Save(dir, dir+"/key.json"))(b)
			}
		})
	}
}
