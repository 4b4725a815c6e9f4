package promises

import (
	"slices"

	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// The symptoms under slow requests.
const (
	HealthLate    Symptom = "health is late, or fails"
	HealthGone    Symptom = "health fails afterwards"
	RequestsStuck Symptom = "the slow requests have no way forward"
)

func healthAnswers(t *Test) {
	s := t.Starve
	switch {
	case s.Starved():
		b := t.broken(HealthLate, HealthStarved, "%s while the slow requests were under way.", s.Symptom())
		b.From(s.Health, s.Closer, s.Baseline).At(working(s.Underway)).Hence(true, "%s", s.Course()).Timed(true)
		if b.Next = t.seekStacks(); len(s.Views) > 0 {
			v := s.Views[0]
			b.Showing(v.Observation, v.Latecomers).Showing(v.Observation, working(v.Load)).At(working(v.Load))
		} else if s.Last != nil {
			b.Showing(s.Last, working(s.Underway))
			b.Next = "To have the cause narrowed, serve net/http/pprof on a port of its own, and name it under pprof."
		}
	case !s.After.Succeeded():
		b := t.broken(HealthGone, HealthStarved, "Health failed after %s.", s.Load())
		b.From(s.Baseline, s.After).Hence(s.Recovered == nil, "It did not come back.").Timed(true)
		if b.Next = t.seekStacks(); s.Later != nil {
			b.Showing(s.Later.Observation, s.Later.Load).At(s.Later.Load)
		}
	case len(s.Slow.Succeeded()) == 0 && !slices.ContainsFunc(s.Slow, func(o *evidence.Observation) bool { return o.HTTP.Status != 0 && timedOut(o) }) && stalled(s) == nil:
		t.Doubt = facts.Doubtful("Declare a slow request that succeeds, or raise slow.timeout.", "Health was prompt, but no slow request succeeded (%s).", s.Slow[0].Describe())
	}
	t.kept("Health answered in %s while %s went on for %s.", s.Health.Took(), s.Load(), s.Length).From(s.Health, s.Closer)
}

// working keeps the tasks that are at work, or all if none is.
func working(tasks stacks.Tasks) stacks.Tasks {
	if atWork := tasks.AtWork(); len(atWork) > 0 {
		return atWork
	}
	return tasks
}

func requestsEnd(t *Test) {
	s := t.Starve
	if v := stalled(s); v != nil {
		t.broken(RequestsStuck, HealthStarved, "The slow requests are blocked, and nothing is at work that could free them.").
			From(s.Slow.Failed().First()).Showing(v.Observation, v.Load.Blocked()).At(v.Load.Blocked())
	} else if silent := s.Slow.Where(func(o *evidence.Observation) bool { return o.HTTP.Status == 0 }).First(); silent == nil {
		t.kept("Every slow request got its answer.").From(s.Closer)
	} else if !s.Starved() {
		t.Doubt = facts.Doubtful("Raise slow.timeout. If that does not help, the request hangs: take stacks while it does.", "A slow request got no answer (%s).", silent.Describe())
	}
}

// stalled finds a dump that shows why a slow request failed. A wait for a pool may end at
// its own timeout, but one for a lock that has ended by the last dump had a holder after all.
func stalled(s *facts.Starve) *facts.View {
	switch {
	case len(s.Slow.Failed()) == 0:
		return nil
	case s.Later != nil && s.Later.Stalled && len(s.Later.Load.Blocked()) > 0:
		return s.Later
	}
	if i := slices.IndexFunc(s.Views, func(v *facts.View) bool { return v.Pool != nil }); i >= 0 {
		return s.Views[i]
	}
	return nil
}
