package classify

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

// claim builds a finding, or the proof of health, a clause at a time.
type claim struct {
	diagnosis.Finding
}

func found(cause diagnosis.Cause, format string, args ...any) *claim {
	return &claim{diagnosis.Finding{
		Cause: cause, Summary: fmt.Sprintf(format, args...), Repair: cause.Repair(),
		Evidence: []diagnosis.Citation{}, RuledOut: []diagnosis.Rival{},
	}}
}

// sound starts a proof of health.
func sound(format string, args ...any) *claim { return found("", format, args...) }

// from cites observations; nil ones are passed over.
func (c *claim) from(observations ...*evidence.Observation) *claim {
	for _, o := range observations {
		if o != nil {
			c.cite(diagnosis.Citation{ID: o.ID, File: evidence.ObservationsFile, Line: o.Line, Says: o.Describe()})
		}
	}
	return c
}

// showing cites the place in a dump where some goroutines stand.
func (c *claim) showing(dump *evidence.Observation, set change.Set) *claim {
	if len(set) == 0 {
		return c
	}
	g := set.Commonest()
	says := fmt.Sprintf("%s %s in %s", evidence.Plural(len(set.Doing(g.Activity)), "goroutine"), g.Activity, g.Site())
	c.cite(diagnosis.Citation{ID: dump.ID, File: dump.Stacks.File, Line: g.Line, Says: says})
	return c
}

func (c *claim) cite(citation diagnosis.Citation) {
	if !slices.Contains(c.Evidence, citation) {
		c.Evidence = append(c.Evidence, citation)
	}
}

// at names the code where most of the goroutines stand, if it is the service's own.
func (c *claim) at(set change.Set) *claim {
	if len(set) > 0 {
		if site := set.Commonest().Site(); !site.Library() {
			c.Location = &site
		}
	}
	return c
}

// not rules out a rival, unless none of the observations that would do so is there.
func (c *claim) not(rival diagnosis.Cause, because string, observations ...*evidence.Observation) *claim {
	var ids []string
	for _, o := range observations {
		if o != nil && !slices.Contains(ids, o.ID) {
			ids = append(ids, o.ID)
		}
	}
	if len(ids) > 0 {
		c.RuledOut = append(c.RuledOut, diagnosis.Rival{Cause: rival, Because: because, Evidence: ids})
	}
	return c
}

// hence adds a symptom that the cause explains, if it was seen.
func (c *claim) hence(seen bool, format string, args ...any) *claim {
	if seen {
		c.Consequences = append(c.Consequences, fmt.Sprintf(format, args...))
	}
	return c
}

func (c *claim) finding() diagnosis.Finding { return c.Finding }

func (c *claim) healthy() diagnosis.Diagnosis {
	return diagnosis.Diagnosis{
		Verdict: diagnosis.Healthy, Findings: []diagnosis.Finding{}, Summary: c.Summary, Evidence: c.Evidence, RuledOut: c.RuledOut,
	}
}

func faulty(claims ...*claim) diagnosis.Diagnosis {
	d := diagnosis.Diagnosis{Verdict: diagnosis.Fault}
	for _, c := range claims {
		d.Findings = append(d.Findings, c.finding())
	}
	return d
}

// conclude puts findings before a doubt, and a doubt before the proof of health.
func conclude(claims []*claim, doubt *diagnosis.Diagnosis, health func() *claim) diagnosis.Diagnosis {
	switch {
	case len(claims) > 0:
		d := faulty(claims...)
		d.Unproved = doubtIn(doubt)
		return d
	case doubt != nil:
		return *doubt
	}
	return health().healthy()
}

func doubtIn(d *diagnosis.Diagnosis) string {
	if d == nil || d.Verdict != diagnosis.Inconclusive {
		return ""
	}
	return d.Summary + " " + d.Next
}

// broadly reports a broader cause, with what would narrow it down.
func broadly(b *evidence.Bundle, c *claim) diagnosis.Diagnosis {
	d := faulty(c)
	d.Next = "The stacks match no rule; read the cited dumps."
	if len(b.Observations.Of(evidence.KindStacks)) == 0 {
		d.Next = "Stacks would locate it: serve net/http/pprof on a port of its own and name it under pprof, " +
			"or take a thread dump with your runtime's tool while the symptom shows."
	}
	return d
}

func undecided(next, format string, args ...any) diagnosis.Diagnosis {
	return diagnosis.Diagnosis{Verdict: diagnosis.Inconclusive, Findings: []diagnosis.Finding{}, Summary: fmt.Sprintf(format, args...), Next: next}
}

// lacking is the verdict for a bundle without an observation that the probe makes.
func lacking(what string) diagnosis.Diagnosis {
	return undecided("Run the probe again, and collect "+what+".", "The bundle lacks %s.", what)
}

// missed is the verdict for a probe whose timing went wrong.
func missed(format string, args ...any) diagnosis.Diagnosis {
	d := undecided("Run the probe again with a wider window.", format, args...)
	d.MissedWindow = true
	return d
}

// only passes an observation on if it shows what it is cited for.
func only(shows bool, o *evidence.Observation) *evidence.Observation {
	if shows {
		return o
	}
	return nil
}

func failed(o *evidence.Observation) bool { return !o.HTTP.OK() }

func succeeded(o *evidence.Observation) bool { return o.HTTP.OK() }

// timedOut reports whether a request was ended by a time limit, the service's or the driver's.
func timedOut(o *evidence.Observation) bool {
	return o.HTTP.Outcome == evidence.GaveUp || o.HTTP.Status == 503 || o.HTTP.Status == 504
}
