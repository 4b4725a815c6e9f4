package measure

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// Telltale names a trial by what it does, since the numbers of the points differ from twin to twin.
type Telltale struct {
	Request, Other string
	Fault          evidence.Fault
	// Point is how the point's text starts. Of several such points the last is meant.
	Point string
}

// Among gives the number of the trial's point, or 0.
func (t Telltale) Among(points []evidence.Point) int {
	for i, p := range slices.Backward(points) {
		if t.Point != "" && strings.HasPrefix(p.Text, t.Point) {
			return i + 1
		}
	}
	return 0
}

// Reads reads the trial's last run.
func (t Telltale) Reads(name string, read func(*evidence.Trial) string) Measure {
	runs := func(all evidence.Observations) evidence.Observations {
		script := evidence.Script{Request: t.Request, Other: t.Other, Fault: t.Fault}
		for _, o := range all.Of(evidence.KindPlan) {
			if o.Plan.Request == t.Request {
				script.Point = t.Among(o.Plan.Points)
			}
		}
		return all.Where(func(o *evidence.Observation) bool {
			return o.Trial != nil && o.Trial.Script == script && o.Trial.Struck
		})
	}
	return Last(name, runs, evidence.KindTrial, func(o *evidence.Observation) string { return read(o.Trial) })
}

// Replies reads a trial's statuses in rising order, since either request of a race may be the one to fail.
func Replies(t *evidence.Trial) string {
	var answers []string
	for _, reply := range t.Replies {
		answers = append(answers, reply.Answer())
	}
	slices.Sort(answers)
	return strings.Join(answers, " and ")
}

// Outcome reads a trial's statuses with the tables and calls that were left changed in the end, as "200: orders, POST /notify".
func Outcome(t *evidence.Trial) string {
	var changed []string
	for _, c := range t.Final() {
		changed = append(changed, c.Table)
	}
	replies := Replies(t)
	if t.Retry != nil {
		replies += ", then " + t.Retry.Last.Answer()
	}
	if slices.Sort(changed); changed == nil {
		return replies + ": nothing"
	}
	return replies + ": " + strings.Join(changed, ", ")
}
