package trial

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

// The limits past which trials are left out.
const (
	maxPoints = 60
	// maxOccurrences is for a statement in a loop.
	maxOccurrences = 3
	// maxPairs is enough for 50 requests that all meet.
	maxPairs = 1500
)

// queueTable matches the usual names for a table of work that is yet to be done.
var queueTable = lazy.Regexp(`(?i)outbox|queue|(^|[_.])jobs?$`)

// tried lists the indexes of the points that are within the limits. Reads are the first to be left out.
func (q *request) tried() []int {
	var acts, reads []int
	for i, p := range q.points {
		switch {
		case p.Durable && i == len(q.points)-1:
			acts = slices.Insert(acts, 0, i)
		case p.occurrence > maxOccurrences:
		case p.Call || p.Durable || len(p.Writes) > 0:
			acts = append(acts, i)
		default:
			reads = append(reads, i)
		}
	}
	indexes := slices.Concat(acts, reads)
	return slices.Sorted(slices.Values(indexes[:min(len(indexes), maxPoints)]))
}

func (s *search) plan(q *request) *evidence.Plan {
	plan := q.Plan
	plan.Request, plan.Points = q.Name, nil
	for _, p := range q.points {
		plan.Points = append(plan.Points, p.Point.Point)
	}
	if left := len(q.points) - len(q.tried()); left > 0 {
		plan.LeftOut = append(plan.LeftOut, fmt.Sprintf("%s, past the limits of %d points and of %d for one statement", evidence.Plural(left, "point"), maxPoints, maxOccurrences))
	}
	for _, c := range q.once.Of(evidence.Added) {
		if text := "whatever reads " + c.Table + ", since nothing did within settle"; queueTable().MatchString(c.Table) && !c.Polled && q.lag == 0 && !slices.Contains(plan.LeftOut, text) {
			plan.LeftOut = append(plan.LeftOut, text)
		}
	}
	if q.pairsLeftOut > 0 {
		plan.LeftOut = append(plan.LeftOut, fmt.Sprintf("%s, past the limit of %d", evidence.Plural(q.pairsLeftOut, "pair"), maxPairs))
	}
	for ignored := range s.bookkeeping {
		plan.Ignored = append(plan.Ignored, ignored.String())
	}
	slices.Sort(plan.Ignored)
	return &plan
}

func (s *search) keepPlans(scripts []evidence.Script) {
	s.first.Step(evidence.StepClean, 0)
	for _, q := range s.requests {
		o := s.first.Begin()
		o.Plan = s.plan(q)
		for _, script := range scripts {
			if script.Request == q.Name {
				o.Plan.Trials++
			}
		}
		s.first.keep(s.first.Complete(o))
	}
}
