package exercise

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/report"
)

// Game is one learner's practice: a case, its debrief, the next case.
// All that the learner has seen is in the state folder, so a new game goes on where the last one ended.
type Game struct {
	// ctx ends the runs in the background, which outlive any request.
	ctx     context.Context
	runner  Runner
	state   State
	hard    bool
	random  *rand.Rand
	running sync.WaitGroup

	mu sync.Mutex
	// upcoming is the next case, which runs while the learner works on this one.
	upcoming *round
	// twins has the runs that this game has started, by their case.
	twins map[string]result
}

// result waits for a run.
type result func() (report.Subject, error)

type round struct {
	pick Pick
	own  result
}

// NewGame starts to prepare the first case. In a hard game every new case is hard. Wait for the game once ctx has ended.
func NewGame(ctx context.Context, runner Runner, state State, seed uint64, hard bool) (*Game, error) {
	if err := state.Check(); err != nil {
		return nil, err
	}
	progress, err := state.Progress()
	if err != nil {
		return nil, err
	}
	g := &Game{ctx: ctx, runner: runner, state: state, hard: hard, random: rand.New(rand.NewPCG(seed, seed)), twins: map[string]result{}}
	if g.openCase(progress, nil) == "" {
		g.upcoming = g.prepare(g.pick(progress, ""), nil)
	}
	return g, nil
}

// Wait returns when no run is under way.
func (g *Game) Wait() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running.Wait()
}

// next gives the open case, or else deals one; given a family, a hard one of that family.
// It then starts on the twin and on the case after. The runs take turns, so that
// none slows the one that the learner waits for.
func (g *Game) next(family *fault.Family) (*played, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	progress, err := g.state.Progress()
	if err != nil {
		return nil, err
	}
	var c *played
	if id := g.openCase(progress, family); id != "" {
		c, err = g.state.resume(id)
	} else {
		c, err = g.deal(progress, family)
	}
	if err != nil {
		return nil, err
	}
	if twin := g.twin(c); g.upcoming == nil && family == nil {
		g.upcoming = g.prepare(g.pick(progress, c.Pick.Profile), twin)
	}
	return c, nil
}

func (g *Game) openCase(progress *Progress, family *fault.Family) (id string) {
	for _, d := range progress.open() {
		if family == nil && d.Hard == g.hard || family != nil && d.Hard && d.Family == family.Letter {
			return d.Case
		}
	}
	return ""
}

func (g *Game) pick(progress *Progress, open string) Pick {
	if g.hard {
		return PickHard(g.random, faults.Families[g.random.IntN(len(faults.Families))])
	}
	return progress.next(g.random, open)
}

// offersHard holds once a family is solved.
func (g *Game) offersHard(progress *Progress, family *fault.Family) bool {
	return g.hard || progress.solvedAll(family)
}

func (g *Game) deal(progress *Progress, family *fault.Family) (*played, error) {
	var r *round
	switch {
	case family != nil && !g.offersHard(progress, family):
		return nil, badRequest{fmt.Errorf("the hard cases of family %s open once you have solved it, or with diaglab exercise play --hard", family.Letter)}
	case family != nil:
		r = g.prepare(PickHard(g.random, family), nil)
	case g.upcoming == nil:
		r = g.prepare(g.pick(progress, ""), nil)
	default:
		r, g.upcoming = g.upcoming, nil
	}
	own, err := r.own()
	if err != nil {
		return nil, err
	}
	return g.state.deal(r.pick, own)
}

func (g *Game) prepare(p Pick, after result) *round {
	return &round{p, g.start(func() (report.Subject, error) {
		if after != nil {
			_, _ = after() // its error is for whoever needs that run
		}
		return perform(g.ctx, g.runner, p)
	})}
}

// twin is a case's other twin, which is run once and then stored.
func (g *Game) twin(c *played) result {
	id := c.Solution.ID
	if g.twins[id] == nil {
		g.twins[id] = g.start(func() (report.Subject, error) {
			if stored, err := g.state.run(id, twinRun); err == nil {
				return stored, nil
			}
			twin, err := perform(g.ctx, g.runner, Pick{Scenario: c.Pick.Other(), Disguise: c.Pick.Disguise})
			if err != nil {
				return twin, err
			}
			return twin, g.state.saveRun(id, twinRun, twin)
		})
	}
	return g.twins[id]
}

func (g *Game) start(run result) result {
	if g.ctx.Err() != nil {
		return func() (report.Subject, error) { return report.Subject{}, context.Cause(g.ctx) }
	}
	once := sync.OnceValues(run)
	g.running.Go(func() { _, _ = once() })
	return once
}

// answer grades a case, unless that was done before.
func (g *Game) answer(id string, a Answer, prediction string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	c, err := g.state.played(id)
	if err != nil || c.Grade != nil {
		return err
	}
	if _, err := c.Solution.read(a); err != nil {
		return badRequest{err}
	}
	grade, _, err := g.state.Answer(c.Solution, a)
	if err != nil {
		return err
	}
	c.Grade, c.Prediction = &grade, prediction
	return g.state.savePlayed(c)
}

// page renders a case, or its debrief once it is answered.
func (g *Game) page(id string) ([]byte, error) {
	c, err := g.state.played(id)
	if err != nil {
		return nil, err
	}
	own, err := g.state.run(id, ownRun)
	if err != nil {
		return nil, err
	}
	progress, err := g.state.Progress()
	if err != nil {
		return nil, err
	}
	if c.Grade != nil {
		return g.debrief(c, own, progress)
	}
	return casePage{
		Case: Case{ID: id, Briefing: c.Briefing}, BundleView: report.Blind(own.Bundle),
		Practice: &practice{progress.Standing(), c.Solution.help(progress.hintsTaken(id))},
	}.render()
}

func (g *Game) debrief(c *played, own report.Subject, progress *Progress) ([]byte, error) {
	page := debriefPage{Standing: progress.Standing(), Grade: *c.Grade, Solution: c.Solution, Prediction: c.Prediction}
	if !g.hard && g.offersHard(progress, c.Pick.Family) {
		page.HardFamily = c.Pick.Family.Letter
	}
	for _, f := range []*fault.Fault{c.Pick.Fault, c.Pick.Also} {
		if f == nil {
			continue
		}
		lesson, err := faults.Entry{Family: c.Pick.Family, Fault: f}.Explain()
		if err != nil {
			return nil, err
		}
		page.Lessons = append(page.Lessons, debriefLesson{lesson, slices.Contains(progress.Repairs, f.Profile)})
	}
	g.mu.Lock()
	wait := g.twin(c)
	g.mu.Unlock()
	subjects := []report.Subject{own}
	if twin, err := wait(); err == nil {
		subjects = append(subjects, twin)
	} else {
		page.NoTwin = err
	}
	// A finished run is read from its folder next time, and a failed one is tried again.
	g.mu.Lock()
	delete(g.twins, c.Solution.ID)
	g.mu.Unlock()
	page.Twins = report.NewView(subjects...)
	page.Twins.Sides[0].Name += " (your case)"
	return page.render()
}
