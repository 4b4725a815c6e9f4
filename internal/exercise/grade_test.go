package exercise

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/report"
)

// sitting is some drawn cases, each standing for the recorded run of its scenario.
type sitting map[*recording]int

func sit(all recordings, seed uint64, cases int) sitting {
	s := sitting{}
	for _, p := range Draw(seed, cases, faults.All()) {
		s[all[p.String()]]++
	}
	return s
}

// TestScoresOfStrategies gives the figures in docs/exercises.md: run it with -v.
func TestScoresOfStrategies(t *testing.T) {
	const cases = 200
	all := recorded(t)
	solutions := map[*recording]Solution{}
	for _, r := range all {
		solutions[r] = r.solution()
	}
	total := func(s sitting, answer func(*recording) Answer) (sum float64) {
		for r, times := range s {
			g, _ := solutions[r].Grade(answer(r), 0) // an answer that the case refuses earns nothing
			sum += float64(times * g.Score)
		}
		return sum
	}
	exam, homework := sit(all, 1, cases), sit(all, 2, 5000)
	// crammed is the one answer, citations and all, that did best on the homework where it applies.
	crammed := func(applies func(*recording) bool) (best Answer) {
		some, most := maps.Clone(homework), 0.0
		maps.DeleteFunc(some, func(r *recording, _ int) bool { return !applies(r) })
		for _, name := range slices.Sorted(maps.Keys(all)) {
			a := all[name].ownAnswer()
			if sum := total(some, func(*recording) Answer { return a }); sum > most {
				best, most = a, sum
			}
		}
		return best
	}
	constant, bySymptom := crammed(func(*recording) bool { return true }), map[string]Answer{}
	for _, family := range faults.Families {
		bySymptom[family.Symptom] = crammed(func(r *recording) bool { return r.Family == family })
	}
	for _, c := range []struct {
		strategy     string
		answer       func(*recording) Answer
		least, under float64
	}{
		{"the classifier's own answers", (*recording).ownAnswer, 100, 101},
		{"the right cause, citing everything", func(r *recording) Answer { return Answer{Causes{r.Answer()}, ids(r.Bundle.Observations)} }, 40, 60},
		{"the best guess from the briefing", func(r *recording) Answer { return bySymptom[r.Family.Symptom] }, 1, 24},
		{"the best constant answer", func(*recording) Answer { return constant }, 1, 15},
	} {
		got := total(exam, c.answer) / cases
		t.Logf("%5.1f%%  %s", got, c.strategy)
		if got < c.least || got >= c.under {
			t.Errorf("%s: want from %v%% to under %v%%", c.strategy, c.least, c.under)
		}
	}
}

func TestEveryScenarioRewardsItsProofAndNotAHeap(t *testing.T) {
	for name, r := range recordedWithHard(t) {
		s := r.solution()
		own, heap := must(s.Grade(r.ownAnswer(), 0))(t), must(s.Grade(Answer{Causes{s.Cause}, ids(r.Bundle.Observations)}, 0))(t)
		if bare := must(s.Grade(Answer{Causes: Causes{s.Cause}}, 0))(t); own.Score != 100 || heap.Score >= 60 || bare.Score != causePoints {
			t.Errorf("%s: %d for its proof, %d for everything, %d for the cause alone", name, own.Score, heap.Score, bare.Score)
		}
	}
}

func TestRowsAtRestAndCleanRunsCostNothing(t *testing.T) {
	for name, r := range recordedWithHard(t) {
		a := r.ownAnswer()
		a.Evidence = append(a.Evidence, ids(r.Bundle.Observations.Where(func(o *evidence.Observation) bool {
			return o.Step == evidence.StepRest || o.Trial != nil && o.Trial.IsReference()
		}))...)
		if g := must(r.solution().Grade(a, 0))(t); g.Score != 100 {
			t.Errorf("%s: %+v", name, g.Marks)
		}
	}
}

func TestOtherProofsAreMarkedOnWhatTheyShow(t *testing.T) {
	type seen = evidence.Observations
	const rows, dumps, descriptors, files = evidence.KindRows, evidence.KindStacks, evidence.KindDescriptors, evidence.KindFiles
	inRound := func(n int) func(seen) seen {
		return func(all seen) seen {
			return all.In(evidence.StepRound).Round(n).Of(evidence.KindHTTP, dumps, descriptors, files)
		}
	}
	for _, c := range []struct {
		scenario, citing string
		cite             func(seen) seen
		want             int
	}{
		{"C buggy", "an earlier refused round", inRound(4), 100},
		{"C buggy", "the first round's dump, descriptors and file, and a 503", func(all seen) seen {
			first := inRound(1)(all)
			return seen{first.Of(dumps).Last(), first.Of(descriptors).Last(), first.Of(files).Last(), inRound(3)(all).Of(evidence.KindHTTP).Last()}
		}, 100},
		{"C buggy", "a round, with all the rows at rest", func(all seen) seen { return append(inRound(6)(all), all.In(evidence.StepRest)...) }, 100},
		{"C buggy", "three rounds, with all the rows at rest", func(all seen) seen {
			return slices.Concat(inRound(4)(all), inRound(5)(all), inRound(6)(all), all.In(evidence.StepRest))
		}, 100},
		{"C buggy", "the rows at rest alone", func(all seen) seen { return all.In(evidence.StepRest) }, 40},
		{"C buggy", "the dump of the open stream, and the first reply", func(all seen) seen { return inRound(1)(all)[:2] }, 40},
		{"C5 buggy", "the sessions and the dump of one round", func(all seen) seen {
			return all.In(evidence.StepRound).Round(3).Of(evidence.KindSessions, dumps)
		}, 100},
		{"F buggy", "the limit in force, and no log", func(all seen) seen {
			return all.Round(1).Requests(evidence.RoleLimit).Where(func(o *evidence.Observation) bool { return o.HTTP.Size/10 == 2 })
		}, 100},
		{"F buggy", "a refusal that is right, and the log", func(all seen) seen {
			return seen{all.Round(1).Requests(evidence.RoleLimit).Last(), all.Of(evidence.KindLog).First()}
		}, 40},
		{"B buggy", "three doubled row counts", func(all seen) seen {
			return seen{all.In(evidence.StepHeld).Of(rows).Last(), all.In(evidence.StepRepeat).Of(rows).Last(), all.In(evidence.StepRace).Of(rows).Last()}
		}, 100},
		{"B buggy", "only the overlap, which a race would double too", func(all seen) seen { return all.In(evidence.StepRace).Of(rows) }, 60},
		{"D buggy", "the 202, no row after the restart, and the exit", func(all seen) seen {
			return append(all.On(1).Of(evidence.KindExit), all.Key(1).Of(evidence.KindHTTP).First(), all.Key(1).Of(rows).Last())
		}, 100},
		{"D4 buggy", "the last dump, and the kill", func(all seen) seen {
			return append(all.Events(evidence.Killed), all.Of(dumps).Last())
		}, 100},
		{"C3 buggy", "an earlier round", inRound(3), 100},
		{"C fixed", "the last round but one", inRound(5), 100},
		{"C4 buggy", "the files of every round, and descriptors at rest and later", func(all seen) seen {
			return append(all.In(evidence.StepRest, evidence.StepRound).Of(files), all.Of(descriptors)[0], all.Of(descriptors)[4])
		}, 100},
		{"A buggy", "the first dump with health queued, and the one at rest", func(all seen) seen {
			health := all.In(evidence.StepSlow).Requests(evidence.RoleHealth).Last()
			rest, window := all.Of(dumps).First(), all.Of(dumps).Between(health.At, health.End)
			parked := func(o *evidence.Observation) int {
				return stacks.Busy(rest.Stacks.Dump, o.Stacks.Dump).Parked().Count()
			}
			return seen{health, rest, window.Where(func(o *evidence.Observation) bool { return parked(o) == parked(window.Last()) }).First()}
		}, 100},
		{"A buggy", "the dumps from outside the window", func(all seen) seen { return all.In(evidence.StepRest, evidence.StepAfter).Of(dumps) }, 40},
		{"B2 buggy", "the calls for key 3", func(all seen) seen { return all.Key(3).Of(evidence.KindCall, rows) }, 100},
		{"B2 buggy", "one call where two are needed", func(all seen) seen {
			return seen{all.Key(3).Of(evidence.KindCall).First(), all.Key(3).Of(rows).Last()}
		}, 86},
		{"B buggy", "the second timeout", func(all seen) seen {
			return seen{all.In(evidence.StepHeld).Requests(evidence.RoleWrite).Last(), all.Key(1).Of(rows).Last(), all.In(evidence.StepRepeat).Of(rows).Last()}
		}, 100},
		{"E2 buggy", "the last refusal alone", func(all seen) seen {
			traffic := all.Requests(evidence.RoleTraffic)
			refused := traffic.Where(func(o *evidence.Observation) bool { return o.HTTP.Outcome == evidence.Refused })
			return seen{refused.Last()}
		}, 100},
		{"F2 buggy", "the second instance's output", func(all seen) seen { return all.On(2).Of(evidence.KindLog) }, 100},
	} {
		r := recorded(t)[c.scenario]
		if g := must(r.solution().Grade(Answer{Causes{r.Answer()}, ids(c.cite(r.Bundle.Observations))}, 0))(t); g.Score != c.want {
			t.Errorf("%s, citing %s: %d, want %d\n%+v", c.scenario, c.citing, g.Score, c.want, g.Marks)
		}
	}
}

func TestAnyTrialThatShowsTheCauseProvesIt(t *testing.T) {
	r, showing := recorded(t)["G5 buggy"], 0
	clean := ids(r.Bundle.Observations.In(evidence.StepClean).Of(evidence.KindTrial))
	for _, trial := range r.Run.Diagnosis.Trials {
		g := must(r.solution().Grade(Answer{Causes{r.Answer()}, append([]string{trial.Observation}, clean...)}, 0))(t)
		if showing += len(trial.Causes); (g.Score == 100) != (len(trial.Causes) > 0) {
			t.Errorf("%s shows %v, and scored %d", trial.ID, trial.Causes, g.Score)
		}
	}
	if showing == 0 {
		t.Error("no trial shows it")
	}
}

func TestAWrongCauseEarnsLittle(t *testing.T) {
	r := recorded(t)["B buggy"]
	for cause, want := range map[string]int{"check-then-insert-race": nearMissPoints, "key-reuse-swallowed": 0, Healthy: 0} {
		if g := must(r.solution().Grade(Answer{Causes{cause}, r.ownAnswer().Evidence}, 0))(t); g.Right || g.Score != want {
			t.Errorf("%s: %+v, want %d", cause, g, want)
		}
	}
}

func TestEveryWrongCauseIsAnswered(t *testing.T) {
	for name, r := range recorded(t) {
		s := r.solution()
		for _, cause := range slices.DeleteFunc(slices.Clone(s.Choices), func(c string) bool { return c == s.Cause }) {
			reasons := must(s.Grade(Answer{Causes: Causes{cause}}, 0))(t).Marks[0].Reasons
			if len(reasons) != 2 || !strings.HasPrefix(reasons[1], "Against "+cause+": ") || !strings.Contains(reasons[1], " (o") {
				t.Errorf("%s, answered %s: %q", name, cause, reasons)
			}
		}
	}
}

func TestEachTickOfADebriefLeadsToItsRow(t *testing.T) {
	for _, name := range []string{"C buggy", "E fixed", "G3 buggy"} {
		r := recorded(t)[name]
		g := must(r.solution().Grade(Answer{Causes{r.Answer()}, ids(r.Bundle.Observations)}, 0))(t)
		twins := report.NewView(r.Subject, recorded(t)[r.Other().String()].Subject)
		table, rows := must(templates().Render("grade", debriefPage{Grade: g, Twins: twins}))(t), must(templates().Render("raw", twins))(t)
		links := regexp.MustCompile(`href="#([^"]+)"`).FindAllSubmatch(table, -1)
		if len(links) != len(r.Bundle.Observations) {
			t.Fatalf("%s: %d links for %d ticks", name, len(links), len(r.Bundle.Observations))
		}
		for i, link := range links {
			if want := twins.Sides[0].Prefix + g.Ticks[i].ID; string(link[1]) != want || !bytes.Contains(rows, []byte(`id="`+want+`"`)) {
				t.Errorf("%s: the link to %s leads to no row of the learner's case", name, link[1])
			}
		}
	}
}

func TestTypingIsForgivenAndMistypingIsAnError(t *testing.T) {
	r := recorded(t)["B buggy"]
	typed := Answer{Causes{" Duplicate write on retry "}, []string{strings.ToUpper(strings.Join(r.ownAnswer().Evidence, ", ")), ""}}
	if g := must(r.solution().Grade(typed, 0))(t); g.Score != 100 {
		t.Errorf("%+v scored %d", typed, g.Score)
	}
	for mistake, a := range map[string]Answer{
		"duplicate-write": {Causes: Causes{"duplicate-write"}}, "lock-deadlock": {Causes: Causes{"lock-deadlock"}},
		"o999": {Causes{Healthy}, []string{"o999"}}, "o0": {Causes{Healthy}, []string{"o0"}}, "012": {Causes{Healthy}, []string{"012"}},
	} {
		if _, err := r.solution().Grade(a, 0); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", mistake)) {
			t.Errorf("%+v gave %v", a, err)
		}
	}
}

func TestALiveCaseIsGradedOnItsCause(t *testing.T) {
	s := recorded(t)["C5 buggy"].solution()
	s.Live = true
	if g := must(s.Grade(Answer{Causes: Causes{s.Cause}}, 1))(t); g.Score != 95 {
		t.Errorf("%+v", g)
	}
	if _, err := s.Grade(Answer{Causes{s.Cause}, []string{"o1"}}, 0); err == nil {
		t.Error("it took a citation")
	}
}

func TestHintsNarrowDownAndNeverMislead(t *testing.T) {
	for name, r := range recordedWithHard(t) {
		s := r.solution()
		help := s.help(99)
		listed := slices.DeleteFunc(slices.Clone(s.Choices), func(c string) bool { return !strings.Contains(help.Hints[1].Text, c) })
		if len(help.Hints) != 3 || help.NextCost != 0 || slices.ContainsFunc(s.Causes(), func(c string) bool { return !slices.Contains(listed, c) }) ||
			len(listed) < 2 || len(listed) == len(s.Choices) {
			t.Errorf("%s: %+v", name, help)
		}
		if found := giveaways(r, help.Hints[0].Text+help.Hints[2].Text); len(found) > 0 {
			t.Errorf("%s: the hints have %q", name, found)
		}
	}
}

func TestAnyAnswerScoresInRangeWhateverItsOrder(t *testing.T) {
	all := recordedWithHard(t)
	names := slices.Sorted(maps.Keys(all))
	rapid.Check(t, func(rt *rapid.T) {
		r := all[rapid.SampledFrom(names).Draw(rt, "scenario")]
		s, hints := r.solution(), rapid.IntRange(0, 4).Draw(rt, "hints")
		a := Answer{Causes{rapid.SampledFrom(s.Choices).Draw(rt, "cause")}, rapid.SliceOf(rapid.SampledFrom(ids(r.Bundle.Observations))).Draw(rt, "cited")}
		g, err := s.Grade(a, hints)
		again, _ := s.Grade(Answer{a.Causes, rapid.Permutation(slices.Concat(a.Evidence, a.Evidence)).Draw(rt, "reordered")}, hints)
		if err != nil || g.Score < 0 || g.Score > 100 || again.Score != g.Score || !slices.Contains(s.Causes(), a.Causes[0]) && g.Score > nearMissPoints {
			rt.Fatalf("%+v, then %+v, %v", g, again, err)
		}
		if with, _ := s.Grade(Answer{a.Causes, slices.Concat(a.Evidence, s.Baselines)}, hints); with.Score < g.Score && len(with.Ticks) < s.Observations {
			rt.Fatalf("the baselines cost points: %+v, then %+v", g, with)
		}
		unexplained := sum(slices.DeleteFunc(slices.Clone(g.Marks), func(m Mark) bool { return !slices.Contains([]string{"proof", "rival", "strays"}, m.For) }))
		for _, tick := range g.Ticks {
			if unexplained -= tick.Points; len(tick.Reasons) == 0 {
				rt.Fatalf("%s has no reason", tick.ID)
			}
		}
		if unexplained != 0 || len(g.Ticks) != len(distinct(a.Evidence)) {
			rt.Fatalf("the ticks do not add up to the marks: %+v", g)
		}
	})
}
