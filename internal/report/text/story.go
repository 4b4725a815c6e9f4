package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Story tells what happened, a step at a time and in order.
func (p *Printer) Story(b *evidence.Bundle) {
	all := inOrderOfEnding(b.Observations)
	var steps []evidence.Step
	for _, o := range all {
		if o.Step != evidence.StepStart && o.Step != evidence.StepEnd && !slices.Contains(steps, o.Step) {
			steps = append(steps, o.Step)
		}
	}
	p.Line("")
	for _, step := range steps {
		lines := tell(all.In(step))
		if len(lines) > 0 {
			p.Line("%s", p.In(Strong, step.Caption()))
		}
		for _, l := range lines {
			p.Wrap(p.In(Faint, fmt.Sprintf("%9s  %-4s ", l.at, l.id)), Plain, l.says)
		}
	}
}

// inOrderOfEnding moves the work that outlasts the signal to the step in which it ended.
func inOrderOfEnding(all evidence.Observations) evidence.Observations {
	all = slices.Clone(all)
	current := evidence.StepWork
	for i, o := range all {
		switch o.Step {
		case evidence.StepSignal, evidence.StepStopped:
			current = o.Step
		case evidence.StepWork:
			all[i] = new(*o)
			all[i].Step = current
		}
	}
	return all
}

type storyLine struct {
	at       evidence.Millis
	id, says string
}

func tell(step evidence.Observations) []storyLine {
	var lines []storyLine
	for _, o := range step.Where(func(o *evidence.Observation) bool { return tells(o, step) }) {
		says := o.Describe()
		switch {
		case o.Step == evidence.StepRound && o.HTTP != nil:
			says = fmt.Sprintf("round %d: %s; then %s", o.Round, o.HTTP.Answer(), holdings(step.Round(o.Round)))
		case o.Step == evidence.StepRest && o.Descriptors != nil:
			says = holdings(step)
		case o.HTTP != nil && o.HTTP.Role == evidence.RoleTraffic:
			says = fmt.Sprintf("instance %d: %s → %s, %s", o.Instance, o.HTTP.Request(), o.HTTP.Answer(), evidence.Plural(len(alike(o, step)), "time"))
		case o.HTTP != nil && o.HTTP.Role == evidence.RoleLimit:
			says = limits(step.Round(o.Round))
		case o.HTTP != nil && o.Instance > 1:
			says = fmt.Sprintf("instance %d: %s", o.Instance, says)
		}
		lines = append(lines, storyLine{o.End, o.ID, says})
	}
	return lines
}

// tells picks what the story needs. The rest is in the report.
func tells(o *evidence.Observation, step evidence.Observations) bool {
	switch o.Kind() {
	case evidence.KindHTTP:
		switch o.HTTP.Role {
		case evidence.RoleTraffic:
			return alike(o, step).First() == o
		case evidence.RoleLimit:
			return step.Round(o.Round).Requests(evidence.RoleLimit).First() == o
		}
		return o.Step != evidence.StepSettings && (o.Step != evidence.StepOutage || alike(o, step).First() == o)
	case evidence.KindEvent:
		return !slices.Contains([]evidence.Action{evidence.Started, evidence.Held, evidence.UpstreamSlow}, o.Event.Action) &&
			o.Step != evidence.StepRace
	case evidence.KindSessions:
		return o.Sessions.Waiting() > 0 && step.Of(evidence.KindSessions).First() == o && o.Step != evidence.StepSignal
	case evidence.KindCall:
		return o.Call.Effect && o.Step == evidence.StepRepeat && o.Call.Key != 1
	case evidence.KindDescriptors:
		return o.Step == evidence.StepRest
	case evidence.KindFiles:
		return o.Step == evidence.StepStopped
	case evidence.KindRows, evidence.KindExit, evidence.KindSettings, evidence.KindGap:
		return true
	}
	return false
}

// alike is the step's requests that went to the same place and got the same answer.
func alike(o *evidence.Observation, step evidence.Observations) evidence.Observations {
	return step.On(o.Instance).Requests(o.HTTP.Role).Where(func(other *evidence.Observation) bool { return other.HTTP.Answer() == o.HTTP.Answer() })
}

func holdings(round evidence.Observations) string {
	var parts []string
	if o := round.Of(evidence.KindStacks).Last(); o != nil {
		parts = append(parts, evidence.Plural(o.Stacks.Dump.Tasks.Count(), "goroutine"))
	}
	if o := round.Of(evidence.KindDescriptors).Last(); o != nil {
		parts = append(parts, evidence.Plural(len(o.Descriptors.List), "descriptor"))
	}
	if o := round.Of(evidence.KindFiles).Last(); o != nil {
		parts = append(parts, o.Describe())
	}
	if o := round.Of(evidence.KindSessions).Last(); o != nil {
		parts = append(parts, evidence.Plural(o.Sessions.InTransaction(), "open transaction"))
	}
	return strings.Join(parts, ", ")
}

func limits(round evidence.Observations) string {
	var parts []string
	for _, o := range round.Requests(evidence.RoleLimit) {
		parts = append(parts, fmt.Sprintf("%d → %s", o.HTTP.Size, o.HTTP.Answer()))
	}
	return "asking for " + strings.Join(parts, ", ")
}
