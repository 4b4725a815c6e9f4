package report

import (
	"strings"
	"time"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/lab/record"
)

// Comparison is what changed between two runs, and what did not.
type Comparison struct {
	Changed, Same []Difference
	// OneSided is what only one run measured, which is no evidence of a change.
	OneSided []Difference
}

// Difference is one thing as both runs showed it. A side is nil where it was not measured.
type Difference struct {
	record.Pair
	// Step is set where the name alone does not say when.
	Step string
}

// stepMark separates a fact's subject from its step.
const stepMark = "\x00"

// compare goes by the expectations where both runs have those of one profile,
// and otherwise by the bundles alone.
func compare(left, right *Side) *Comparison {
	a, b := left.Run, right.Run
	if a.Profile != b.Profile || len(a.Expectations) < 2 || len(b.Expectations) < 2 {
		a, b = &record.Run{Expectations: facts(left.Bundle, a.Diagnosis)}, &record.Run{Expectations: facts(right.Bundle, b.Diagnosis)}
	}
	c := &Comparison{}
	for _, pair := range record.SideBySide(a, b) {
		d := Difference{Pair: pair}
		if d.Left == nil {
			d.Left = left.reading(pair.Name)
		}
		if d.Right == nil {
			d.Right = right.reading(pair.Name)
		}
		switch d.Name, d.Step, _ = strings.Cut(pair.Name, stepMark); {
		case !measured(d.Left) || !measured(d.Right):
			c.OneSided = append(c.OneSided, d)
		case d.Left.Got == d.Right.Got && detailsAgree(d.Left.Detail, d.Right.Detail):
			c.Same = append(c.Same, d)
		default:
			c.Changed = append(c.Changed, d)
		}
	}
	return c
}

func measured(e *record.Expectation) bool { return e != nil && e.Got != measure.Unseen }

// reading takes a measure of which only the other twin had to show a value.
func (s *Side) reading(name string) *record.Expectation {
	entry, err := faults.Find(s.Run.Profile)
	if err != nil {
		return nil
	}
	for _, e := range entry.Expectations(s.Bundle.Has(evidence.HasDatabase)) {
		if e.Name == name {
			got, detail := e.Take(s.Bundle.Observations)
			return &record.Expectation{Name: name, Got: got, Detail: detail, Passed: true}
		}
	}
	return nil
}

// detailsAgree overlooks what varies from run to run: a time, unless it moves far, and the size of a sample.
func detailsAgree(a, b string) bool {
	const farBy, farTimes = 200 * time.Millisecond, 3
	parse := func(detail string) (time.Duration, error) {
		return time.ParseDuration(strings.ReplaceAll(strings.TrimPrefix(detail, "in "), " ", ""))
	}
	x, errX := parse(a)
	y, errY := parse(b)
	if errX == nil && errY == nil {
		return (x-y).Abs() < farBy || max(x, y) < farTimes*min(x, y)
	}
	return a == b || strings.HasPrefix(a, "of ") && strings.HasPrefix(b, "of ")
}
