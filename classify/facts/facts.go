// Package facts derives plain facts from a bundle, each once. It names no cause.
package facts

import (
	"fmt"

	"github.com/diaglab/diaglab/evidence"
)

// Facts is what a bundle shows. At most one probe's field is set.
type Facts struct {
	*evidence.Bundle
	// Doubt says why no probe's field is set.
	Doubt *Doubt

	// Down shows that the service exited or left its port unasked, and Up the last request that it had answered.
	Down, Up *evidence.Observation

	Starve  *Starve
	Retry   *Retry
	Usage   *Usage
	Stop    *Stop
	Rollout *Rollout
	Config  Config
	Search  *Search
}

// Of derives the facts of a probe's bundle.
func Of(b *evidence.Bundle) *Facts {
	f, all := &Facts{Bundle: b}, b.Observations
	missed := all.Where(func(o *evidence.Observation) bool { return o.Gap != nil && o.Gap.MissedWindow }).First()
	switch f.Down, f.Up = findDown(all); {
	case !b.Complete:
		f.Down = nil
		f.Doubt = Doubtful("Run the probe again.", "The run did not finish: %s", b.Interruption)
		f.Search, _ = ReadSearch(all) // What fresh processes had confirmed by then stands.
	case f.Down != nil:
		f.Doubt = Doubtful("Mend that first.", "The service went down, so the probe could not finish.")
	case missed != nil:
		f.Doubt = Missed("The window for %s was missed: %s.", missed.Gap.What, missed.Gap.Why)
	case b.Probe == evidence.Starve:
		f.Starve, f.Doubt = readStarve(all)
	case b.Probe == evidence.Retry:
		f.Retry, f.Doubt = readRetry(all)
	case b.Probe == evidence.Cancel:
		f.Usage, f.Doubt = readCancel(all)
	case b.Probe == evidence.Repeat:
		f.Usage, f.Doubt = readRepeat(all)
	case b.Probe == evidence.Stop:
		f.Stop, f.Doubt = readStop(b)
	case b.Probe == evidence.Rollout:
		f.Rollout, f.Doubt = readRollout(all)
	case b.Probe == evidence.Config:
		f.Config, f.Doubt = readConfig(all)
	case b.Probe == evidence.Sweep, b.Probe == evidence.Race:
		f.Search, f.Doubt = ReadSearch(all)
	case b.Probe == evidence.NoProbe:
		f.Doubt = Doubtful("Declare requests, slow, write, stream, grace or traffic.", "The service starts and answers health, but no probe ran.")
	default:
		f.Doubt = Doubtful("Use a newer release.", "This release knows no probe %q.", b.Probe)
	}
	return f
}

// findDown takes a refused connection for a port that was left, if it came between a success and the signal.
func findDown(all evidence.Observations) (down, up *evidence.Observation) {
	down = all.Where(func(o *evidence.Observation) bool { return o.Exit != nil && o.Exit.Unasked }).First()
	for _, o := range all.Where(func(o *evidence.Observation) bool { return o.HTTP != nil && o.HTTP.Outcome == evidence.Refused }) {
		own := all.On(o.Instance)
		if signal := own.Events(evidence.Terminated).First(); down == nil && signal != nil && o.End < signal.At && len(own.Between(0, o.At).Succeeded()) > 0 {
			down = o
		}
	}
	if down != nil {
		up = all.On(down.Instance).Between(0, down.End).Succeeded().Last()
	}
	return down, up
}

// Doubt is why something cannot be told, and what the user can change.
type Doubt struct {
	Why, Next string
	// MissedWindow marks a doubt that a wider run may settle.
	MissedWindow bool
}

// Doubtful makes a doubt.
func Doubtful(next, format string, args ...any) *Doubt {
	return &Doubt{Why: fmt.Sprintf(format, args...), Next: next}
}

// Lacking is the doubt about a bundle without an observation that the probe makes.
func Lacking(what string) *Doubt {
	return Doubtful("Run the probe again.", "The bundle lacks %s.", what)
}

// Missed is the doubt about a probe whose timing went wrong.
func Missed(format string, args ...any) *Doubt {
	return Doubtful("Run it again when the machine is less busy.", format, args...).Retried()
}

// Retried marks the doubt as one that a wider run may settle.
func (d *Doubt) Retried() *Doubt {
	d.MissedWindow = true
	return d
}
