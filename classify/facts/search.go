package facts

import (
	"slices"

	"github.com/diaglab/diaglab/evidence"
)

// Search is what a sweep or a race shows.
type Search struct {
	Plans evidence.Observations
	// Outcomes has one for each trial, in the order of their first runs.
	Outcomes []*Outcome
	// Planned counts the trials that were to be made.
	Planned int
}

// Outcome is a trial's last run, with what that is compared with.
type Outcome struct {
	*evidence.Trial
	// Run is the observation of that run.
	Run  *evidence.Observation
	Plan *evidence.Plan
	// References are the runs with no fault on the same copy. With none, nothing can be told.
	References evidence.Observations
	// One of these is set if there are references.
	Failure *Failure
	Overlap *Overlap
}

// references has the first run of each script with no fault, on each copy.
type references struct {
	runs     map[reference]*evidence.Observation
	volatile evidence.Volatile
}

type reference struct {
	copy   int
	script evidence.Script
}

// ReadSearch also takes the observations of a run that is still under way.
func ReadSearch(all evidence.Observations) (*Search, *Doubt) {
	s, refs := &Search{Plans: all.Of(evidence.KindPlan)}, references{map[reference]*evidence.Observation{}, evidence.Volatile{}}
	plans, outcomes := map[string]*evidence.Plan{}, map[evidence.Script]*Outcome{}
	for _, o := range s.Plans {
		plans[o.Plan.Request], s.Planned = o.Plan, s.Planned+o.Plan.Trials
	}
	for _, o := range all.Of(evidence.KindTrial) {
		script := o.Trial.Script
		script.Times = 0
		switch earlier := outcomes[script]; {
		case len(o.Trial.Replies) != repliesOf(script):
			return nil, Lacking("the replies of " + script.ID())
		case script.IsReference():
			refs.add(o)
		case plans[script.Request] == nil:
			return nil, Lacking("the plan of " + script.Request)
		case earlier == nil:
			outcomes[script] = &Outcome{Trial: o.Trial, Run: o, Plan: plans[script.Request]}
			s.Outcomes = append(s.Outcomes, outcomes[script])
		case o.Trial.Struck || !earlier.Struck:
			earlier.Trial, earlier.Run = o.Trial, o
		}
	}
	if len(s.Plans) == 0 {
		return nil, Lacking("the clean runs of the requests")
	}
	for _, o := range s.Outcomes {
		if o.Other == "" {
			refs.compareFailure(o)
		} else {
			refs.compareOverlap(o)
		}
	}
	return s, nil
}

func repliesOf(s evidence.Script) int {
	switch {
	case s.Other != "":
		return 2
	case s.Fault == evidence.Restart:
		return 0
	}
	return 1
}

func (r references) add(o *evidence.Observation) {
	t := o.Trial
	key := reference{t.Copy, t.Script}
	switch first := r.runs[key]; {
	case t.Fault == evidence.Clean && !t.Replies[0].OK():
	case first == nil:
		r.runs[key] = o
	default:
		r.volatile.Learn(first.Trial.State, t.State)
	}
}

// clean is nil if the copy has no clean run of the request, or one unlike the first copy's.
func (r references) clean(request string, copyNumber int) *evidence.Observation {
	script := evidence.Script{Request: request, Fault: evidence.Clean}
	run, first := r.runs[reference{copyNumber, script}], r.runs[reference{1, script}]
	return run.If(run != nil && (first == nil || run.Trial.State.Shape() == first.Trial.State.Shape()))
}

// Where keeps the runs of the trials that took effect and for which keep holds.
func (s *Search) Where(keep func(*Outcome) bool) (runs evidence.Observations) {
	for _, o := range s.Outcomes {
		if o.Struck && keep(o) {
			runs = append(runs, o.Run)
		}
	}
	return runs
}

// Differences names the tables, calls and columns in which two stable states differ, as ignore would name them.
func Differences(a, b evidence.State) (names []string) {
	onlyA, onlyB := a.Without(b), b.Without(a)
	for i, c := range slices.Concat(onlyA, onlyB) {
		others := onlyB
		if i >= len(onlyA) {
			others = onlyA
		}
		alike := others.Where(func(o evidence.Change) bool {
			return o.Table == c.Table && o.Operation == c.Operation && o.Row == c.Row
		})
		switch {
		case len(alike) > 0:
			nearest := slices.MinFunc(alike, func(a, b evidence.Change) int { return len(unlike(c, a)) - len(unlike(c, b)) })
			names = append(names, unlike(c, nearest)...)
		case c.Operation == evidence.Changed:
			names = append(names, unlike(c, evidence.Change{})...)
		default:
			names = append(names, c.Table)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unlike names the columns of a change that another lacks, or has with other values.
func unlike(c, other evidence.Change) (names []string) {
	for column, digest := range c.Columns {
		if was, has := other.Columns[column]; !has || was != digest {
			names = append(names, c.Table+"."+column)
		}
	}
	return names
}
