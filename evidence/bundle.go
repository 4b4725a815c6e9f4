// Package evidence is the bundle format: what a probe observed, on one clock.
// No type here has a field for a profile, a variant or a cause.
package evidence

import (
	"cmp"
	"fmt"
	"slices"
)

// Format is the bundle format that this release writes, and the newest it reads.
const Format = 2

// Probe names the request sequence that produced a bundle.
type Probe string

// The probes; Capture for read-only snapshots that send no request; and
// NoProbe for a service that was only started and stopped.
const (
	Starve  Probe = "starve"
	Retry   Probe = "retry"
	Cancel  Probe = "cancel"
	Stop    Probe = "stop"
	Rollout Probe = "rollout"
	Config  Probe = "config"
	Sweep   Probe = "sweep"
	Race    Probe = "race"
	Repeat  Probe = "repeat"
	Capture Probe = "capture"
	NoProbe Probe = "none"
)

// Feature is an optional part of a target.
type Feature string

// The features that decide which observations a probe makes.
const (
	HasStacks           Feature = "pprof"
	HasDatabase         Feature = "database"
	HasSlow             Feature = "slow"
	HasWrite            Feature = "write"
	HasEffect           Feature = "effect"
	HasChangedBody      Feature = "changed_body"
	HasRemovedOnExit    Feature = "removed_on_exit"
	HasOptionalUpstream Feature = "optional_upstream"
)

// Has reports whether the target had a feature.
func (i Index) Has(feature Feature) bool { return slices.Contains(i.Features, feature) }

// Index describes a bundle as a whole.
type Index struct {
	Format int   `json:"format"`
	Probe  Probe `json:"probe"`
	// Features says what there was to observe, so that a reader can tell
	// what is missing from what never applied.
	Features []Feature `json:"features"`
	Complete bool      `json:"complete"`
	// Interruption says why a bundle is not complete.
	Interruption string `json:"interruption,omitempty"`
}

// Bundle is the observations of one run, in the order in which they ended.
type Bundle struct {
	Index
	Observations Observations
}

// Millis is a time since the probe began, or a span, in milliseconds.
type Millis float64

func (m Millis) String() string {
	switch {
	case m >= 10_000:
		return fmt.Sprintf("%.1f s", m/1000)
	case m >= 100:
		return fmt.Sprintf("%.0f ms", float64(m))
	}
	return fmt.Sprintf("%.1f ms", float64(m))
}

// Number puts the observations in order, gives them their ids and their lines
// in the bundle, and names their raw files. Call it after adding or removing any.
func (b *Bundle) Number() {
	slices.SortStableFunc(b.Observations, func(a, b *Observation) int { return cmp.Compare(a.End, b.End) })
	for i, o := range b.Observations {
		o.ID = fmt.Sprintf("o%d", i+1)
		o.Line = i + 1
		switch {
		case o.Stacks != nil:
			o.Stacks.File = "stacks/" + o.ID + ".txt"
		case o.Log != nil:
			o.Log.File = "logs/" + o.ID + ".log"
		}
	}
}
