package exercise

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/service"
)

func TestEachCauseOfAHardCaseEarnsItsShare(t *testing.T) {
	for name, r := range must(recordHard())(t) {
		// The key is read back, since that is how it is used.
		path := filepath.Join(t.TempDir(), "key.json")
		if err := (&Key{Format: Format, Cases: []Solution{r.solution()}}).Save(path); err != nil {
			t.Fatal(err)
		}
		s, proof := must(LoadKey(path))(t).Cases[0], r.ownAnswer().Evidence
		right := s.Causes()
		wrong := slices.DeleteFunc(slices.Clone(s.Choices), func(c string) bool { return c == Healthy || slices.Contains(right, c) })
		want := func(score int, causes ...string) {
			t.Helper()
			if g := must(s.Grade(Answer{causes, proof}, 0))(t); g.Score != score || g.Right != (score == 100) {
				t.Errorf("%s, answered %v: %d, want %d\n%+v", name, causes, g.Score, score, g.Marks)
			}
		}
		want(100, right...)
		if s.Cause == Healthy {
			want(0, wrong...)
			continue
		}
		want(0, Healthy)
		if len(right) == 2 {
			want(50, right[0])
			want(50, right[1])
		}
		if len(wrong) > 0 {
			want(0, right[0], wrong[0])
			want(100-100*min(len(wrong), len(right))/len(right), slices.Concat(wrong, right)...)
		}
	}
}

func TestOnlyAHardCaseTakesSeveralCauses(t *testing.T) {
	s := Solution{ID: "ghjkmnpq-01", Cause: "a", Choices: []string{"a", "b", Healthy}}
	_, err := s.Grade(Answer{Causes: Causes{"a", "b"}}, 0)
	wantError(t, err, "takes one cause")
	s.Hard, s.Cause = true, "a, b"
	_, err = s.Grade(Answer{Causes: Causes{"a", Healthy}}, 0)
	wantError(t, err, "name it alone")
	_, err = s.Grade(Answer{}, 0)
	wantError(t, err, "names no cause")
	if g := must(s.Grade(Answer{Causes: Causes{" B,a", "b"}}, 0))(t); !g.Right {
		t.Errorf("%+v", g)
	}
}

func TestAHerringShowsInTheEvidence(t *testing.T) {
	for name, r := range must(recordHard())(t) {
		all, shows := r.Bundle.Observations, false
		switch r.Herring {
		case service.Alarm:
			shows = strings.Contains(string(all.Of(evidence.KindLog).First().Log.Text), "possible deadlock")
		case service.IdlePool:
			shows = all.Of(evidence.KindStacks).First().Stacks.Dump.Tasks.Largest().Count >= 80
		case service.OpenFiles:
			shows = len(all.Of(evidence.KindDescriptors).First().Descriptors.List) > 40
		}
		if !shows {
			t.Errorf("%s: the herring is not to be seen", name)
		}
	}
}

func TestAHerringSaysNothingOfTheAnswer(t *testing.T) {
	for _, family := range faults.Families {
		// drawn counts, for each herring, the cases with no fault, one and two.
		drawn, picks := map[service.Herring][3]float64{}, DrawHard(1, 3000, must(Pool([]string{family.Letter}, nil))(t))
		for _, p := range picks {
			counts := drawn[p.Herring]
			counts[len(p.Present())]++
			drawn[p.Herring] = counts
		}
		for herring, n := range drawn {
			if sound := n[0] / (n[0] + n[1] + n[2]); herring == "" || sound < 0.16 || sound > 0.24 || (n[2] == 0) != (family.Letter == "A") {
				t.Errorf("family %s has the herring %q with no fault, one and two: %v", family.Letter, herring, n)
			}
		}
	}
}
