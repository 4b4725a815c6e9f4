package exercise

import (
	"math/rand/v2"
	"slices"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
)

const (
	// The course opens with the first faults of this many families, and each one solved opens widening more.
	opening, widening = 3, 2
	// A fault rests for this many cases, lest the last debrief answer the next case.
	rest = 2
)

// syllabus is the catalogue in the order in which it opens: the first fault of each family, then the second.
func syllabus() []faults.Entry {
	all := faults.All()
	slices.SortStableFunc(all, func(a, b faults.Entry) int {
		return slices.Index(a.Family.Faults, a.Fault) - slices.Index(b.Family.Faults, b.Fault)
	})
	return all
}

// Standing sums a learner's progress up.
type Standing struct {
	Answered, Average int
	// Solved counts the faults that were named rightly, and not missed since.
	Solved, Faults int
}

// Standing sums the attempts up.
func (p *Progress) Standing() Standing {
	s := Standing{Answered: len(p.Attempts), Faults: len(faults.All())}
	for _, e := range faults.All() {
		if p.solved(e) {
			s.Solved++
		}
	}
	total := 0
	for _, a := range p.Attempts {
		total += a.Score
	}
	s.Average = total / max(s.Answered, 1)
	return s
}

// solved passes over a fixed twin that was rightly called healthy: it did not show the fault.
func (p *Progress) solved(e faults.Entry) bool {
	last := p.last(e)
	return last != nil && last.Right
}

func (p *Progress) solvedAll(family *fault.Family) bool {
	return !slices.ContainsFunc(family.Faults, func(f *fault.Fault) bool { return !p.solved(faults.Entry{Family: family, Fault: f}) })
}

func (p *Progress) missed(e faults.Entry) bool {
	last := p.last(e)
	return last != nil && !last.Right
}

// last passes over hard cases, which stand beside the course: missing one takes nothing away.
func (p *Progress) last(e faults.Entry) *Attempt {
	for _, a := range slices.Backward(p.Attempts) {
		if a.Profile == e.Profile && !a.Hard && (!a.Right || a.Variant == string(fault.Buggy)) {
			return &a
		}
	}
	return nil
}

// opened lists the faults that the course has reached.
func (p *Progress) opened() []faults.Entry {
	all := syllabus()
	return all[:min(opening+widening*p.Standing().Solved, len(all))]
}

// next picks the case that follows the attempts and the case now open, if any:
// one of the opening faults not yet seen, or else one that was missed, or else
// one not yet solved, or else any.
func (p *Progress) next(random *rand.Rand, open string) Pick {
	var seen []string
	for _, a := range p.Attempts {
		seen = append(seen, a.Profile)
	}
	if open != "" {
		seen = append(seen, open)
	}
	first := syllabus()[:opening]
	pool := slices.DeleteFunc(p.opened(), func(e faults.Entry) bool {
		return slices.Contains(seen[max(len(seen)-rest, 0):], e.Profile)
	})
	for _, wanted := range []func(faults.Entry) bool{
		func(e faults.Entry) bool { return slices.Contains(first, e) && !slices.Contains(seen, e.Profile) },
		p.missed,
		func(e faults.Entry) bool { return !p.solved(e) },
	} {
		if some := slices.DeleteFunc(slices.Clone(pool), func(e faults.Entry) bool { return !wanted(e) }); len(some) > 0 {
			pool = some
			break
		}
	}
	return pickTwin(random, pool[random.IntN(len(pool))])
}
