package exercise

import (
	"maps"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// equivalence finds the observations that are as good as one that the classifier
// cited. It cites one of several equal ones, and a learner may pick another.
type equivalence struct {
	all   evidence.Observations
	cause diagnosis.Cause
	// trials says what became of each trial, under a sweep or a race.
	trials []diagnosis.Trial
}

// others lists what shows the same as cited or, for a dump, as its group at line.
func (e equivalence) others(cited *evidence.Observation, line int) []string {
	return ids(e.all.Where(func(o *evidence.Observation) bool {
		if cited.Exit != nil && cited.Exit.Killed() && o.Event != nil {
			return o.Event.Action == evidence.Killed
		}
		if cited.Trial != nil {
			return o != cited && o.Trial != nil && e.sameTrial(cited, o)
		}
		return o != cited && subjectOf(o) == subjectOf(cited) && e.sameOccasion(cited, o) && e.sameContent(cited, o, line)
	}))
}

// sameTrial accepts any trial that shows the cause or, for a sound service, any with the same fault.
func (e equivalence) sameTrial(cited, o *evidence.Observation) bool {
	switch {
	case cited.Trial.IsReference():
		return o.Trial.Script == cited.Trial.Script
	case e.cause == "":
		return o.Trial.Fault == cited.Trial.Fault
	}
	return slices.ContainsFunc(e.trials, func(t diagnosis.Trial) bool { return t.Observation == o.ID && slices.Contains(t.Causes, e.cause) })
}

func (e equivalence) sameOccasion(cited, o *evidence.Observation) bool {
	switch {
	case e.cause == rules.EffectBeforeDedup:
		// Every kind of repeat shows it, though a single write does not.
		return o.Step != evidence.StepChanged && e.repeated(o)
	case cited.Rows != nil && o.Rows != nil && o.Rows.Key == cited.Rows.Key && (o.Step == evidence.StepFinish || o.Step == evidence.StepOtherKey):
		// A later count of the same key shows the same, unless it was cited for what a single write leaves.
		return e.repeated(cited)
	case e.disconnects(cited) > 0:
		// One disconnect cannot tell a leak from something that is made on first use.
		return e.disconnects(o) > 1
	case cited.Step == evidence.StepRace:
		// Attempts overlap under the hold too, but only on one instance.
		return o.Step == cited.Step || e.cause != "" && o.Step == evidence.StepHeld && o.Rows != nil
	case cited.Step == evidence.StepHeld && cited.Rows != nil && e.cause != "":
		return o.Step == cited.Step || o.Step == evidence.StepRace
	}
	return o.Step == cited.Step && o.Round == cited.Round
}

// repeated is false for a row count that follows a single write, and for a call whose key was sent only once.
func (e equivalence) repeated(o *evidence.Observation) bool {
	writes := e.all.Requests(evidence.RoleWrite)
	switch {
	case o.Rows != nil:
		return len(writes.Key(o.Rows.Key).Between(0, o.End)) > 1
	case o.Call != nil:
		return len(writes.Key(o.Call.Key)) != 1
	}
	return true
}

// disconnects counts the rounds of hanging up that an observation has behind it. It is 0 outside those rounds.
func (e equivalence) disconnects(o *evidence.Observation) int {
	streams := e.all.Requests(evidence.RoleStream).Where(func(s *evidence.Observation) bool { return s.Round > 0 })
	if len(streams.In(o.Step).Round(o.Round)) == 0 {
		return 0
	}
	return len(streams.Between(0, o.End))
}

func (e equivalence) sameContent(cited, o *evidence.Observation, line int) bool {
	switch {
	case cited.HTTP != nil:
		return e.sameExchange(cited, o)
	case cited.Stacks != nil:
		return e.sameStacks(cited, o, line)
	case cited.Call != nil:
		return o.Call.Effect == cited.Call.Effect
	case cited.Rows != nil:
		return min(o.Rows.Count, 2) == min(cited.Rows.Count, 2) && (o.Step != cited.Step || o.Rows.Key == cited.Rows.Key)
	case cited.Sessions != nil:
		return (o.Sessions.Waiting() > 0) == (cited.Sessions.Waiting() > 0) && (o.Sessions.InTransaction() > 0) == (cited.Sessions.InTransaction() > 0)
	case cited.Log != nil:
		// An instance that refused to start never came to log its settings.
		return len(o.Log.Secrets) == len(cited.Log.Secrets) && len(e.all.On(o.Instance).Events(evidence.Started)) > 0
	}
	// Other kinds are sampled repeatedly only after disconnects, where any of those samples shows a leak.
	return e.disconnects(cited) > 0
}

func (e equivalence) sameExchange(cited, o *evidence.Observation) bool {
	a, b := cited.HTTP, o.HTTP
	// At a closing port, a refused connection and a dropped one show the same.
	sameOutcome := a.Outcome == b.Outcome || a.Role == evidence.RoleTraffic && a.Status == 0
	if a.Status != b.Status || !sameOutcome || a.Key != b.Key || o.Instance != cited.Instance {
		return false
	}
	if a.Role == evidence.RoleStream && a.Accepted() {
		// The first streams are served even when nothing is given back.
		return e.disconnects(o) > e.disconnects(cited)/2
	}
	// Only the largest size that was served shows the limit.
	return !a.Accepted() || a.Size == b.Size
}

func (e equivalence) sameStacks(cited, o *evidence.Observation, line int) bool {
	rest := e.all.Of(evidence.KindStacks).First().Stacks.Dump
	groups := cited.Stacks.Dump.Tasks
	if i := slices.IndexFunc(groups, func(g *stacks.Group) bool { return g.Line == line }); i >= 0 {
		return slices.ContainsFunc(o.Stacks.Dump.Tasks, func(g *stacks.Group) bool { return doing(g) == doing(groups[i]) })
	}
	return maps.Equal(busy(rest, cited), busy(rest, o))
}

// occupation is what some goroutines are at, whichever line they have reached.
type occupation struct {
	activity stacks.Activity
	creator  string
	site     string
}

func doing(g *stacks.Group) occupation {
	o := occupation{activity: g.Activity, creator: g.CreatedBy.Func}
	if o.activity != stacks.Computing {
		o.site = g.Site().Func
	}
	return o
}

func busy(rest *stacks.Dump, dump *evidence.Observation) map[occupation]bool {
	set := map[occupation]bool{}
	for _, g := range stacks.Busy(rest, dump.Stacks.Dump) {
		set[doing(g)] = true
	}
	return set
}
