// Package story picks from a bundle the lines that tell what happened, for the
// terminal and the page alike. It draws no conclusion.
package story

import (
	"slices"

	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
)

// maxLines keeps a story readable whatever the bundle holds.
const maxLines = 200

// Story is a run told a step at a time.
type Story struct {
	Steps []Step
	// Omitted counts the lines that there was no room for.
	Omitted int
}

// Step is the lines under one caption.
type Step struct {
	Caption string
	Lines   []Line
}

// Line is one observation, which may stand for others that came out alike.
type Line struct {
	ID, When, Says string
}

// Of tells a run. It leaves out the service's start and its routine stop.
func Of(b *evidence.Bundle) Story {
	var s Story
	room := maxLines
	names, steps := byStep(b.Observations)
	for _, name := range names {
		lines := newStep(steps[name]).lines()
		shown := min(len(lines), room)
		room, s.Omitted = room-shown, s.Omitted+len(lines)-shown
		if shown > 0 {
			s.Steps = append(s.Steps, Step{probe.Caption(name), lines[:shown]})
		}
	}
	return s
}

// byStep files a request that a signal found under way with the step in which it ended.
func byStep(all evidence.Observations) ([]evidence.Step, map[evidence.Step]evidence.Observations) {
	var (
		names   []evidence.Step
		current evidence.Step
		signal  *evidence.Observation
	)
	steps := map[evidence.Step]evidence.Observations{}
	for _, o := range all {
		if o.Step == evidence.StepStart || o.Step == evidence.StepEnd {
			continue
		}
		if signal == nil || o.At >= signal.At || o.HTTP == nil || o.HTTP.Role == evidence.RoleTraffic {
			current = o.Step
		}
		if o.Event != nil && o.Event.Action == evidence.Terminated {
			signal = o
		}
		if !slices.Contains(names, current) {
			names = append(names, current)
		}
		steps[current] = append(steps[current], o)
	}
	return names, steps
}

// When is the one time that is shown for an observation: its end, by which a bundle is ordered.
func When(o *evidence.Observation) string { return o.End.String() }

// InRounds finds the steps that have more than one round.
func InRounds(all evidence.Observations) map[evidence.Step]bool {
	last, several := map[evidence.Step]int{}, map[evidence.Step]bool{}
	for _, o := range all {
		if o.Round == 0 {
			continue
		}
		if round, seen := last[o.Step]; seen && round != o.Round {
			several[o.Step] = true
		}
		last[o.Step] = o.Round
	}
	return several
}
