package story

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Drawing is one trial, a point at a time.
type Drawing struct {
	// Lanes names the two requests of a race, and Replies has what each got. A sweep has neither.
	Lanes, Replies []string
	Rows           []Row
	// Result is the reply, what was left, and what came after.
	Result string
}

// Row is a point, or else a note that stands for some that are left out.
type Row struct {
	Text, Where string
	// Note says what befell the point.
	Note   string
	Second bool
}

// Draw shows at most perLane points of each request.
func Draw(t *evidence.Trial, perLane int) *Drawing {
	d := &Drawing{Result: strings.Join(t.Outcomes(), "; ")}
	if t.Other != "" && len(t.Replies) == 2 {
		d.Lanes, d.Replies = []string{t.Request, t.SecondName()}, []string{t.Replies[0].Told(), t.Replies[1].Told()}
		d.Result = strings.Join(t.Aftermath(t.State.String()), "; ")
	}
	if !t.Struck && !t.IsReference() {
		d.Result = "the point never came; " + d.Result
	}
	if t.Fault == evidence.Restart {
		d.Rows = []Row{{Note: t.Action()}}
	}
	shown, skipped := slices.Concat(telling(t, false, perLane), telling(t, true, perLane)), 0
	for i, p := range t.Points {
		second := p.Second && d.Lanes != nil
		if slices.Contains(shown, i) {
			d.Rows = append(d.Rows, Row{Text: p.Short(), Where: Where(p), Note: t.Befell(p), Second: second})
			continue
		}
		skipped++
		if next := i + 1; next == len(t.Points) || slices.Contains(shown, next) || t.Points[next].Second != p.Second {
			d.Rows, skipped = append(d.Rows, Row{Note: "… " + evidence.Plural(skipped, "point"), Second: second}), 0
		}
	}
	return d
}

// telling picks the points of one lane that say most: those that something befell, then the writes and the neighbours of the fault.
func telling(t *evidence.Trial, second bool, most int) []int {
	var lane []int
	for i, p := range t.Points {
		if p.Second == second {
			lane = append(lane, i)
		}
	}
	struck := slices.IndexFunc(lane, func(i int) bool { return t.Points[i].Struck })
	rank := map[int]int{}
	for place, i := range lane {
		switch p, distance := t.Points[i], max(place-struck, struck-place); {
		case p.Struck:
			rank[i] = -1
		case t.Befell(p) != "":
		case p.Durable:
			rank[i] = 1
		case len(p.Writes) > 0:
			rank[i] = min(distance, 3)
		default:
			rank[i] = distance
		}
	}
	// Of two alike the later counts, since a request's first writes are often bookkeeping.
	slices.SortFunc(lane, func(a, b int) int { return cmp.Or(rank[a]-rank[b], b-a) })
	return lane[:min(len(lane), most)]
}

// Where is a point's file and line, or empty if there were no stacks.
func Where(p evidence.Point) string {
	if p.Where == nil {
		return ""
	}
	name := path.Base(p.Where.File)
	if name == "__init__.py" { // Only its folder tells one from another.
		name = path.Join(path.Base(path.Dir(p.Where.File)), name)
	}
	return fmt.Sprint(name, ":", p.Where.Line)
}

// fewTrials is as many trials, or requests, as a story tells one by one.
const fewTrials = 10

// HasTrials reports whether some observations are those of a sweep or a race.
func HasTrials(all evidence.Observations) bool {
	return slices.ContainsFunc(all, func(o *evidence.Observation) bool { return o.Trial != nil || o.Plan != nil })
}

// trials words the plans and the trials of one step. A trial that is run again is only named.
func trials(step evidence.Observations) map[*evidence.Observation]string {
	told := map[*evidence.Observation]string{}
	plans := step.Of(evidence.KindPlan)
	if len(plans) > fewTrials {
		told[plans.First()] = evidence.Plural(len(plans), "request") + ", each with its points"
		plans = nil
	}
	for _, o := range slices.Concat(plans, step.Of(evidence.KindGap)) {
		told[o] = o.Describe()
	}
	var runs evidence.Observations
	seen := map[evidence.Script]bool{}
	for _, o := range step {
		if o.Trial != nil && !seen[o.Trial.Script] {
			seen[o.Trial.Script], runs = true, append(runs, o)
		}
	}
	faulty := runs.Where(func(o *evidence.Observation) bool { return !o.Trial.IsReference() })
	switch {
	case len(runs) <= fewTrials && len(runs.In(evidence.StepFresh)) == 0:
		for _, o := range runs {
			told[o] = o.Describe()
		}
	case len(faulty) > 0:
		told[faulty.Last()] = evidence.Plural(len(faulty), "trial") + ": " + strings.Join(sumUp(faulty), ", ")
	}
	return told
}

// sumUp names a few trials, and counts many by their fault.
func sumUp(runs evidence.Observations) (parts []string) {
	counts := map[evidence.Fault]int{}
	for _, o := range runs {
		counts[o.Trial.Fault]++
		parts = append(parts, o.Trial.ID())
	}
	if len(runs) <= fewTrials {
		return parts
	}
	parts = nil
	for _, fault := range append(slices.Clone(evidence.SweepFaults), evidence.Hold, evidence.BothRead) {
		if counts[fault] > 0 {
			parts = append(parts, fmt.Sprint(counts[fault], " × ", fault))
		}
	}
	return parts
}
