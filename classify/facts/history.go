package facts

import (
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// maxCompared bounds the work on a log that holds very many dumps.
const maxCompared = 12

// compare takes in what the earlier dumps show.
func (s *Stacks) compare(earlier []Source) {
	if extra := len(earlier) + 1 - maxCompared; extra > 0 {
		s.notice("Only the last %d dumps were compared.", maxCompared)
		earlier = earlier[extra:]
	}
	for _, in := range slices.Backward(earlier) {
		switch relation, unmoved := stacks.Diff(in.Dump, s.Dump); {
		case relation == stacks.OtherProcess:
			s.notice("%s is of another process, and was not compared.", in.Name())
			continue
		case relation == stacks.SameDump:
			s.notice("%s cannot be told from a copy of the last dump, and was not compared.", in.Name())
			continue
		case relation == stacks.SameProcess && s.Previous == nil:
			s.Previous, s.unmoved = &in, unmoved
		case relation == stacks.Unproven && s.Previous == nil && s.sizes == nil:
			s.notice("Nothing shows that %s is of the same process, so only counts were compared.", in.Name())
		}
		// The counts of a dump that is cut off are too low, and would feign growth.
		if !in.Truncated {
			s.sizes = slices.Insert(s.sizes, 0, in.Tasks.Sizes())
		}
	}
	if s.sizes != nil {
		s.sizes = append(s.sizes, s.Tasks.Sizes())
	}
}

// Compared is the number of dumps that were compared, the last included.
func (s *Stacks) Compared() int { return max(1, len(s.sizes)) }

// Totals gives the number of tasks in each dump that was compared, oldest first.
func (s *Stacks) Totals() (totals []int) {
	for _, sizes := range s.sizes {
		total := 0
		for _, n := range sizes {
			total += n
		}
		totals = append(totals, total)
	}
	return totals
}

// Unmoved counts the tasks that the previous dump shows in the very same call.
func (s *Stacks) Unmoved(tasks ...*stacks.Group) (n int) {
	for _, g := range tasks {
		for _, id := range g.IDs {
			if s.unmoved[id] {
				n++
			}
		}
	}
	return n
}

// Stuck reports whether some of the tasks are known to have waited long.
func (s *Stacks) Stuck(tasks ...*stacks.Group) bool {
	return stacks.Tasks(tasks).Minutes() > 0 || s.Unmoved(tasks...) > 0
}

// Lasting says how long the tasks have waited, in words that follow a verb.
func (s *Stacks) Lasting(tasks ...*stacks.Group) string {
	if longest := stacks.Tasks(tasks).Minutes(); longest > 0 {
		return fmt.Sprintf(" (for up to %s)", evidence.Plural(longest, "minute"))
	}
	if n := s.Unmoved(tasks...); n > 0 {
		return fmt.Sprintf(" (%d unmoved since the dump before)", n)
	}
	return ""
}

// Growth gives the count at the tasks' places in each dump, and by how much it grew.
// It is nil unless the count never fell and still grew in the last step, which a full pool does not.
func (s *Stacks) Growth(tasks ...*stacks.Group) (counts []int, gain int) {
	counts = s.counts(tasks)
	n := len(counts)
	if n < 2 || !slices.IsSorted(counts) || counts[n-1] == counts[n-2] {
		return nil, 0
	}
	return counts, counts[n-1] - counts[0]
}

// Moving reports whether the dump before shows that the tasks' wait does end: there were more, or as many and most have gone.
func (s *Stacks) Moving(tasks stacks.Tasks) bool {
	counts := s.counts(tasks)
	if len(counts) < 2 {
		return false
	}
	before, now := counts[len(counts)-2], counts[len(counts)-1]
	return 10*now < 9*before || s.Previous != nil && 2*now < 3*before && 2*s.Unmoved(tasks...) < min(before, tasks.Count())
}

// counts gives the number at the tasks' places in each dump that was compared.
func (s *Stacks) counts(tasks stacks.Tasks) []int {
	if len(s.sizes) < 2 {
		return nil
	}
	counts := make([]int, len(s.sizes))
	for place := range tasks.Sizes() {
		for i, sizes := range s.sizes {
			counts[i] += sizes[place]
		}
	}
	return counts
}
