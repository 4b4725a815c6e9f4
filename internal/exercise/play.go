package exercise

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/diaglab/diaglab/internal/report"
)

// Game is one learner's practice: a case, its debrief, the next case.
type Game struct {
	// ctx ends the runs in the background, which outlive any request.
	ctx     context.Context
	runner  Runner
	state   State
	random  *rand.Rand
	running sync.WaitGroup

	mu                sync.Mutex
	current, upcoming *round
}

// round is one case, from its draw to its debrief.
type round struct {
	id   string
	pick Pick
	// own and twin wait for their runs.
	own, twin func() (report.Subject, error)
	// grade is nil until the case is answered.
	grade      *Grade
	prediction string
}

// NewGame starts to prepare the first case. Wait for the game once ctx has ended.
func NewGame(ctx context.Context, runner Runner, state State, seed uint64) (*Game, error) {
	if err := state.Check(); err != nil {
		return nil, err
	}
	g := &Game{ctx: ctx, runner: runner, state: state, random: rand.New(rand.NewPCG(seed, seed))}
	return g, g.advance()
}

// Wait returns when no run is under way.
func (g *Game) Wait() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running.Wait()
}

// advance opens the next case, and starts on its twin and on the case after it.
// The runs take turns, so that none slows the one that the learner waits for.
func (g *Game) advance() error {
	progress, err := g.state.Progress()
	if err != nil {
		return err
	}
	if g.upcoming == nil {
		g.upcoming = g.prepare(progress.next(g.random, ""), nil)
	}
	now := g.upcoming
	now.twin = g.start(Pick{now.pick.Other(), now.pick.Disguise}, now.own)
	g.current, g.upcoming = now, g.prepare(progress.next(g.random, now.pick.Profile), now.twin)
	return nil
}

func (g *Game) prepare(p Pick, after func() (report.Subject, error)) *round {
	return &round{id: caseID(newBatchID(), 0), pick: p, own: g.start(p, after)}
}

func (g *Game) start(p Pick, after func() (report.Subject, error)) func() (report.Subject, error) {
	result := sync.OnceValues(func() (report.Subject, error) {
		if after != nil {
			_, _ = after() // its error is for whoever needs that run
		}
		if g.ctx.Err() != nil {
			return report.Subject{}, context.Cause(g.ctx)
		}
		return perform(g.ctx, g.runner, p)
	})
	g.running.Go(func() { _, _ = result() })
	return result
}

func (r *round) solution() (Solution, error) {
	subject, err := r.own()
	if err != nil {
		return Solution{}, err
	}
	return solve(r.id, r.pick, subject), nil
}

// page renders the open case, or its debrief once it is answered.
func (g *Game) page() ([]byte, error) {
	r := g.current
	own, err := r.own()
	if err != nil {
		return nil, err
	}
	progress, err := g.state.Progress()
	if err != nil {
		return nil, err
	}
	solution := solve(r.id, r.pick, own)
	if r.grade == nil {
		return casePage{
			Case: Case{ID: r.id, Briefing: Brief(r.pick.Family)}, BundleView: report.Blind(own.Bundle),
			Practice: &practice{progress.Standing(), solution.help(progress.hintsTaken(r.id))},
		}.render()
	}
	debrief := debriefPage{Standing: progress.Standing(), Grade: *r.grade, Solution: solution, Prediction: r.prediction}
	if debrief.Lesson, err = r.pick.Explain(); err != nil {
		return nil, err
	}
	subjects := []report.Subject{own}
	if twin, err := r.twin(); err == nil {
		subjects = append(subjects, twin)
	} else {
		debrief.NoTwin = err
	}
	debrief.Twins = report.NewView(subjects...)
	debrief.Twins.Sides[0].Name += " (your case)"
	return debrief.render()
}
