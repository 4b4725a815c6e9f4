package diagnosis

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Found starts a finding, to which the methods below add a clause at a time.
func Found(cause Cause, format string, args ...any) *Finding {
	return &Finding{Cause: cause, Summary: fmt.Sprintf(format, args...), Evidence: []Citation{}, RuledOut: []Rival{}}
}

// From cites observations; nil ones are passed over.
func (f *Finding) From(observations ...*evidence.Observation) *Finding {
	for _, o := range observations {
		if o != nil {
			f.Cite(Citation{ID: o.ID, File: evidence.ObservationsFile, Line: o.Line, Says: o.Describe()})
		}
	}
	return f
}

// Showing cites the place in a dump where most of some tasks stand.
func (f *Finding) Showing(dump *evidence.Observation, tasks stacks.Tasks) *Finding {
	if len(tasks) == 0 {
		return f
	}
	g := tasks.Largest()
	says := fmt.Sprintf("%s %s in %s", evidence.Counted(tasks.Doing(g.Activity)), g.Doing(), g.Site())
	return f.Cite(Citation{ID: dump.ID, File: dump.Stacks.File, Line: g.Line, Says: says})
}

// ShowingEach cites each of some groups of tasks, and names the code of the first that is the service's own.
func (f *Finding) ShowingEach(dump *evidence.Observation, groups []stacks.Tasks) *Finding {
	for _, group := range groups {
		if f.Showing(dump, group); f.Location == nil {
			f.At(group)
		}
	}
	return f
}

// Cite adds the citations that are not there yet.
func (f *Finding) Cite(citations ...Citation) *Finding {
	for _, c := range citations {
		if !slices.Contains(f.Evidence, c) {
			f.Evidence = append(f.Evidence, c)
		}
	}
	return f
}

// At names the code where most of the tasks stand, if it is the service's own.
func (f *Finding) At(tasks stacks.Tasks) *Finding {
	if own := tasks.Where(func(g *stacks.Group) bool { return g.Site().Own() }); len(own) > 0 {
		f.Location = new(own.Largest().Site())
	}
	return f
}

// Not rules out a rival, unless none of the observations that would do so is there.
func (f *Finding) Not(rival Cause, because string, observations ...*evidence.Observation) *Finding {
	var ids []string
	for _, o := range observations {
		if o != nil && !slices.Contains(ids, o.ID) {
			ids = append(ids, o.ID)
		}
	}
	if len(ids) > 0 {
		f.RuledOut = append(f.RuledOut, Rival{Cause: rival, Because: because, Evidence: ids})
	}
	return f
}

// Nor is Not for an unrelated fault, which the same probe would have shown.
func (f *Finding) Nor(other Cause, because string, observations ...*evidence.Observation) *Finding {
	if n := len(f.RuledOut); len(f.Not(other, because, observations...).RuledOut) > n {
		f.RuledOut[n].Unrelated = true
	}
	return f
}

// Timed marks the finding as one that timing could explain, if it could.
func (f *Finding) Timed(could bool) *Finding {
	f.Timing = could
	return f
}

// Hence adds a symptom that the cause explains, if it was seen.
func (f *Finding) Hence(seen bool, format string, args ...any) *Finding {
	if seen {
		f.Consequences = append(f.Consequences, fmt.Sprintf(format, args...))
	}
	return f
}
