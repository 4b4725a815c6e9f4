package exercise

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/faults"
)

// What users have stored must open in every later release, so these files never change.
const stored = "testdata/format1"

func storedKey(t *testing.T) *Key { return must(State(stored).Key("GHJKMNPQ-01"))(t) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, want one with %q", err, part)
		}
	}
}

func TestFilesOfFormat1Open(t *testing.T) {
	book := must(storedKey(t).Grade(sheetsIn(t, stored+"/answers")))(t)
	want := [][]string{{"learner", "average", "ghjkmnpq-01", "ghjkmnpq-02"}, {"Learner 1", "70", "100", "40"}, {"Learner 2", "0", "0", ""}}
	if diff := cmp.Diff(want, book.Rows()); diff != "" {
		t.Error(diff)
	}
	p := must(State(stored).Progress())(t)
	if s := p.Standing(); s.Answered != 2 || s.Average != 47 || s.Solved != 1 || p.hintsTaken("ghjkmnpq-01") != 1 {
		t.Errorf("%+v from %+v", s, p)
	}
}

func TestAFileThatCannotBeReadIsNamedAndLeftAlone(t *testing.T) {
	solution := storedKey(t).Cases[0]
	for text, says := range map[string]string{
		`{"format": 3, "cases": 1, "hints": 1, "case": 1}`: "has format 3", `{"format": 1, "cases": [`: "is not", `{}`: "no format version", ``: "is not",
	} {
		state := State(t.TempDir())
		path := write(t, state.progressPath(), text)
		_, err := LoadKey(path)
		wantError(t, err, path, says)
		_, _, err = LoadSheets([]string{path})
		wantError(t, err, path, says)
		_, err = state.Hint(solution)
		wantError(t, err, path, says)
		if after := must(os.ReadFile(path))(t); string(after) != text {
			t.Errorf("%q became %q", text, after)
		}
	}
}

func TestOfManyWritersOneKeyStands(t *testing.T) {
	dir, cases := t.TempDir(), storedKey(t).Cases
	path := filepath.Join(dir, "key.json")
	var writers sync.WaitGroup
	var wins, winner atomic.Uint64
	for seed := range uint64(8) {
		writers.Go(func() {
			if (&Key{Format: Format, Seed: seed, Cases: cases}).Save(path) == nil {
				wins.Add(1)
				winner.Store(seed)
			}
		})
	}
	writers.Wait()
	key, mode, files := must(LoadKey(path))(t), must(os.Stat(path))(t).Mode(), must(os.ReadDir(dir))(t)
	if wins.Load() != 1 || key.Seed != winner.Load() || mode.Perm() != 0o600 || len(files) != 1 {
		t.Errorf("%d writers won, the key is writer %d's with mode %s, and the folder has %v", wins.Load(), key.Seed, mode, files)
	}
	wantError(t, CheckKeyPath(path), "never overwritten")
}

func TestNoCaseIsLeftWithoutItsKey(t *testing.T) {
	batch, out := must(NewBatch(t.Context(), recorded(t), 1, Draw(1, 2, faults.All()), noProgress))(t), t.TempDir()
	_, err := batch.Save(out, write(t, filepath.Join(t.TempDir(), "key.json"), "mine"))
	wantError(t, err, "never overwritten")
	if left := must(os.ReadDir(out))(t); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

// Each update opens the lock anew, so goroutines contend for it as processes do.
func TestAnswersAtOnceAreAllKept(t *testing.T) {
	state, model := State(t.TempDir()), storedKey(t).Cases[0]
	var learners sync.WaitGroup
	for i := range 12 {
		learners.Go(func() {
			s := model
			s.ID = fmt.Sprint("case", i/2)
			if _, _, err := state.Answer(s, Answer{Causes: Causes{s.Cause}}); err != nil {
				t.Error(err)
			}
		})
	}
	learners.Wait()
	if attempts := must(state.Progress())(t).Attempts; len(attempts) != 6 {
		t.Errorf("six cases, each answered twice, left %+v", attempts)
	}
}

func TestAStateFolderThatCannotBeMadeSaysWhatToSet(t *testing.T) {
	// A file in the way stops root too, as permissions would not.
	t.Setenv("XDG_STATE_HOME", write(t, filepath.Join(t.TempDir(), "file"), ""))
	state := must(UserState())(t)
	wantError(t, state.Check(), string(state), "XDG_STATE_HOME")
}

func sheet(learner, saved, cause string) string {
	return fmt.Sprintf(`{"format":1,"batch":"ghjkmnpq","case":"ghjkmnpq-01","learner":%q,"saved":"2027-01-02T%s:00Z","cause":%q}`, learner, saved, cause)
}

func TestALearnersLatestAnswerCounts(t *testing.T) {
	key, dir := storedKey(t), t.TempDir()
	write(t, dir+"/a.answer.json", "\uFEFF"+sheet("Zo\u00eb  X", "10:05", key.Cases[0].Cause)+"\r\n")
	earlier := write(t, dir+"/b.answer (1).json", sheet(" zoe\u0308 x", "10:00", Healthy))
	write(t, dir+"/._a.answer.json", "\x00")
	book := must(key.Grade(sheetsIn(t, dir)))(t)
	if rows := book.Rows()[1:]; !cmp.Equal(rows, [][]string{{"Zoë X", "20", "40", ""}}) || !slices.Equal(book.Superseded, []string{earlier}) {
		t.Errorf("%q, passing over %q", rows, book.Superseded)
	}
}

func TestEveryAnswerFileThatCannotBeGradedIsNamed(t *testing.T) {
	dir := t.TempDir()
	mistyped := write(t, dir+"/a.answer.json", sheet("A", "10:00", "helthy"))
	foreign := write(t, dir+"/b.answer.json", strings.ReplaceAll(sheet("B", "10:00", Healthy), "ghjkmnpq", "zzzzzzzz"))
	_, err := storedKey(t).Grade(sheetsIn(t, dir))
	wantError(t, err, mistyped, `"helthy"`, foreign, "zzzzzzzz")
}

func TestACellNeverBecomesAFormula(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "a =1": "a '=1", "\t=1": "\uFFFD=1",
		"a;=1": "a;'=1", `a","=1`: `"a"",""'=1"`, "Anne-Marie": "Anne-Marie",
	} {
		var csv strings.Builder
		if err := (&Gradebook{Learners: []Learner{{Name: name}}}).WriteCSV(&csv); err != nil || csv.String() != "\uFEFFlearner,average\n"+want+",0\n" {
			t.Errorf("%q gave %q, %v", name, csv.String(), err)
		}
	}
}

// play goes through a course, choosing each case while the one before is still open.
func play(seed uint64, cases int, right func(turn int) bool) (profiles []string, p *Progress) {
	random := rand.New(rand.NewPCG(seed, 0))
	p = &Progress{}
	open := p.next(random, "")
	for turn := range cases {
		following := p.next(random, open.Profile)
		p.Attempts = append(p.Attempts, Attempt{Profile: open.Profile, Variant: string(open.Variant), Right: right(turn)})
		profiles, open = append(profiles, open.Profile), following
	}
	return profiles, p
}

func TestTheCourseOpensWidensAndReturns(t *testing.T) {
	for seed := range uint64(20) {
		profiles, p := play(seed, 60, func(turn int) bool { return turn != 6 })
		if first := slices.Sorted(slices.Values(profiles[:3])); !slices.Equal(first, []string{"A", "B", "C"}) {
			t.Errorf("seed %d opens with %v", seed, first)
		}
		if back := slices.Index(profiles[7:], profiles[6]); back != rest {
			t.Errorf("seed %d: the missed fault returns after %d others", seed, back)
		}
		if s := p.Standing(); s.Solved != s.Faults {
			t.Errorf("seed %d: %+v after %v", seed, s, profiles)
		}
		if stuck, _ := play(seed, 12, func(int) bool { return false }); len(distinct(stuck)) != opening {
			t.Errorf("seed %d widens for a learner who solves nothing: %v", seed, stuck)
		}
	}
}
