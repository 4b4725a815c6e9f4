package exercise

import (
	"maps"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// likeness finds the observations that are as good as one that the classifier
// cited. It cites one of several equal ones, and a learner may pick another.
type likeness struct {
	all   evidence.Observations
	cause diagnosis.Cause
}

// others lists what shows the same as cited or, for a dump, as its group at line.
func (l likeness) others(cited *evidence.Observation, line int) []string {
	return ids(l.all.Where(func(o *evidence.Observation) bool {
		if cited.Exit != nil && cited.Exit.Killed() && o.Event != nil {
			return o.Event.Action == evidence.Killed
		}
		return o != cited && subjectOf(o) == subjectOf(cited) && l.sameOccasion(cited, o) && l.sameContent(cited, o, line)
	}))
}

func (l likeness) sameOccasion(cited, o *evidence.Observation) bool {
	switch {
	case l.cause == rules.EffectBeforeDedup:
		// Every kind of repeat shows it, though a single write does not.
		return o.Step != evidence.StepChanged && (o.Rows == nil || o.Step != evidence.StepRepeat || o.Round > 1)
	case cited.Step == evidence.StepRound:
		// One round cannot tell a leak from something that is made on first use.
		return o.Step == evidence.StepRound && o.Round > 1
	case cited.Step == evidence.StepRace:
		// Attempts overlap under the hold too, but only on one instance.
		return o.Step == cited.Step || l.cause != "" && o.Step == evidence.StepHeld && o.Rows != nil
	case cited.Step == evidence.StepHeld && cited.Rows != nil && l.cause != "":
		return o.Step == cited.Step || o.Step == evidence.StepRace
	}
	return o.Step == cited.Step && o.Round == cited.Round
}

func (l likeness) sameContent(cited, o *evidence.Observation, line int) bool {
	switch {
	case cited.HTTP != nil:
		return sameExchange(cited, o)
	case cited.Stacks != nil:
		return l.sameStacks(cited, o, line)
	case cited.Call != nil:
		return o.Call.Effect == cited.Call.Effect
	case cited.Rows != nil:
		return o.Rows.Count == cited.Rows.Count && (o.Step != cited.Step || o.Rows.Key == cited.Rows.Key)
	case cited.Sessions != nil:
		return (o.Sessions.Waiting() > 0) == (cited.Sessions.Waiting() > 0) && (o.Sessions.InTransaction() > 0) == (cited.Sessions.InTransaction() > 0)
	case cited.Log != nil:
		// An instance that refused to start never came to log its settings.
		return len(o.Log.Secrets) == len(cited.Log.Secrets) && len(l.all.On(o.Instance).Events(evidence.Started)) > 0
	}
	// Of the rest, only the rounds repeat a look, and what leaks has grown by the second.
	return cited.Step == evidence.StepRound
}

func sameExchange(cited, o *evidence.Observation) bool {
	a, b := cited.HTTP, o.HTTP
	// At a closing port, a refused connection and a dropped one show the same.
	sameOutcome := a.Outcome == b.Outcome || a.Role == evidence.RoleTraffic && a.Status == 0
	if a.Status != b.Status || !sameOutcome || a.Key != b.Key || o.Instance != cited.Instance {
		return false
	}
	if a.Role == evidence.RoleStream && a.Accepted() {
		// The first streams are served even when nothing is given back.
		return o.Round > cited.Round/2
	}
	// Only the largest size that was served shows the limit.
	return !a.Accepted() || a.Size == b.Size
}

func (l likeness) sameStacks(cited, o *evidence.Observation, line int) bool {
	rest := l.all.Of(evidence.KindStacks).First().Stacks.Dump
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
