package suspects

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// sighting is one goroutine in one dump.
type sighting struct {
	group     *stacks.Group
	place     uint64
	arguments uint32
}

// census is a dump, arranged for comparison with another.
type census struct {
	Input
	sizes     map[uint64]int
	sightings map[int64]sighting
}

func takeCensus(in Input, seed maphash.Seed) census {
	c := census{Input: in, sizes: map[uint64]int{}, sightings: map[int64]sighting{}}
	for _, g := range in.Dump.Tasks {
		place := placeOf(g, seed)
		c.sizes[place] += g.Count
		for i, id := range g.IDs {
			seen := sighting{group: g, place: place}
			if i < len(g.Arguments) {
				seen.arguments = g.Arguments[i]
			}
			c.sightings[id] = seen
		}
	}
	return c
}

// placeOf hashes the frames that every form of a dump shows.
func placeOf(g *stacks.Group, seed maphash.Seed) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, f := range g.Frames {
		if !strings.HasPrefix(f.Func, "runtime.") && !isWrapper(f) {
			h.WriteString(f.Func)
			maphash.WriteComparable(&h, f.Line)
		}
	}
	return h.Sum64()
}

// kinship is how an earlier dump relates to a later one.
type kinship int

const (
	unproven kinship = iota // nothing shows whether the process is the same
	sameProcess
	otherProcess
	sameDump
)

func relate(earlier, later census) kinship {
	// Of the goroutines in one place in both, those with addresses on their
	// stacks agree within a process, and differ between two.
	var stayed, agree, differ int
	mainAgrees, minutesAgree := false, true
	for id, then := range earlier.sightings {
		now, ok := later.sightings[id]
		if !ok {
			continue
		}
		if a, b := then.group.CreatedBy.Func, now.group.CreatedBy.Func; a != b && a != "" && b != "" {
			return otherProcess
		}
		switch {
		case then.place != now.place:
		case then.arguments != now.arguments:
			differ++
		default:
			stayed++
			minutesAgree = minutesAgree && then.group.Minutes == now.group.Minutes
			if now.arguments != 0 {
				agree++
				mainAgrees = mainAgrees || id == 1
			}
		}
	}
	a, b := earlier.Dump, later.Dump
	switch {
	case a.Source != b.Source && a.Source != "" && b.Source != "":
		return otherProcess
	case stayed > 0 && (minutesAgree && stayed == a.Tasks.Count() && stayed == b.Tasks.Count() || isCutCopy(a, stayed) || isCutCopy(b, stayed)):
		return sameDump
	case a.Crash != "" || agree == 0 && differ > 0:
		return otherProcess
	case agree > 0 && (agree >= differ || mainAgrees):
		return sameProcess
	}
	return unproven
}

// isCutCopy holds if nothing changed but the goroutine in which the dump is cut.
func isCutCopy(d *stacks.Dump, stayed int) bool { return d.Truncated && stayed >= d.Tasks.Count()-1 }

// maxCompared bounds the work on a log that holds very many dumps.
const maxCompared = 12

// compare fills in what the earlier dumps show about each member.
func (s *scene) compare(earlier []Input) {
	if len(earlier) == 0 {
		return
	}
	if extra := len(earlier) + 1 - maxCompared; extra > 0 {
		s.notice("Only the last %d dumps were compared.", maxCompared)
		earlier = earlier[extra:]
	}
	seed := maphash.MakeSeed()
	last := takeCensus(s.Input, seed)
	for _, m := range s.members {
		m.place = placeOf(m.Group, seed)
		m.counts = []int{last.sizes[m.place]}
	}
	for _, in := range slices.Backward(earlier) {
		then := takeCensus(in, seed)
		switch kin := relate(then, last); {
		case kin == otherProcess:
			s.notice("%s is of another process, and was not compared.", in.name())
			continue
		case kin == sameDump:
			s.notice("%s cannot be told from a copy of the last dump, and was not compared.", in.name())
			continue
		case kin == sameProcess && s.previous == nil:
			s.previous = &in
			s.markUnmoved(then, last)
		case kin == unproven && s.previous == nil && s.compared == 1:
			s.notice("Nothing shows that %s is of the same process, so only counts were compared.", in.name())
		}
		if in.Dump.Truncated {
			continue // its counts are too low, and would feign growth
		}
		s.compared++
		for _, m := range s.members {
			m.counts = slices.Insert(m.counts, 0, then.sizes[m.place])
		}
	}
}

func (s *scene) markUnmoved(then, now census) {
	for _, m := range s.members {
		// These come round to the same call again and again.
		if m.activity == stacks.Computing || m.activity == stacks.Sleeping && !m.handling {
			continue
		}
		for _, id := range m.IDs {
			if before, ok := then.sightings[id]; ok && before.place == m.place && before.arguments == now.sightings[id].arguments {
				m.unmoved++
			}
		}
	}
}

// trend adds up the members' counts in each dump, taking each place once.
func trend(members []*member) []int {
	counts := make([]int, len(members[0].counts))
	if len(counts) == 0 {
		return nil
	}
	for _, same := range partition(members, func(m *member) uint64 { return m.place }) {
		for i, n := range same[0].counts {
			counts[i] += n
		}
	}
	return counts
}

// gain returns by how much the counts grew, if they never fell and still grew
// in the last step. A pool that has reached its size has not.
func gain(counts []int) int {
	n := len(counts)
	if n < 2 || !slices.IsSorted(counts) || counts[n-1] == counts[n-2] {
		return 0
	}
	return counts[n-1] - counts[0]
}
