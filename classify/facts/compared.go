package facts

import (
	"cmp"
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// lastDump is the last stacks of one process, and how many requests it had served.
type lastDump struct {
	*evidence.Observation
	load int
}

// beyond lists the tasks that are more than another process had.
func (d lastDump) beyond(base lastDump) stacks.Tasks {
	return d.Stacks.Dump.Tasks.Active().Beyond(base.Stacks.Dump.Tasks.Active())
}

// readLastDumps lists the dump of the process that the rounds measured, that of one
// with next to no load, and those under further loads. It is empty if any is missing.
func (u *Usage) readLastDumps(step evidence.Observations) (dumps []lastDump) {
	for i, round := range step.Rounds() {
		d := lastDump{Observation: round.Of(evidence.KindStacks).First()}
		if d.Observation == nil || d.Round != i {
			return nil
		}
		if batch := batchOf(round); batch != nil {
			d.load = batch.Event.Count
		} else if i == 0 {
			d.load = u.Final().Count
		}
		dumps = append(dumps, d)
	}
	return dumps
}

// compareTasks stands in for following tasks by their ids, where each process gave one dump. It reports whether the dumps allow that.
func (u *Usage) compareTasks() bool {
	dumps := u.lastDumps
	var left stacks.Tasks
	switch len(dumps) {
	case 0:
		return false
	case 1:
		if len(dumps[0].Stacks.Dump.MayBeLeft()) > 0 {
			return false
		}
	case 2:
		if u.Refused() || len(dumps[0].beyond(dumps[1])) > 0 {
			return false
		}
	default:
		left = dumps[len(dumps)-1].beyond(dumps[1])
	}
	last := dumps[len(dumps)-1]
	u.sortTasks(left, func(r Resource) *Resource {
		r.Last, r.Kept, r.load = last.Observation, make([]int, len(u.Rounds)), last.load
		for _, same := range r.Tasks.BySite() {
			grows, unsure := u.growsAcross(same, r.Unpooled)
			if r.Slows = r.Slows || unsure; grows {
				r.Groups = append(r.Groups, same)
			}
		}
		slices.SortStableFunc(r.Groups, func(a, b stacks.Tasks) int { return b.Count() - a.Count() })
		if r.Grows = len(r.Groups) > 0; r.Grows {
			r.Tasks, r.Slows = slices.Concat(r.Groups...), false
		}
		if r.Grows || r.Slows {
			r.Kept[len(r.Kept)-1] = r.Tasks.Count()
		}
		r.totals = r.Kept
		return &r
	})
	u.Rounds[u.Served].Stacks, u.Rounds[len(u.Rounds)-1].Stacks = last.Observation, last.Observation
	return true
}

// growsAcross judges the tasks at one line of the last dump. A leak grows with the load, even after one that fills any pool.
func (u *Usage) growsAcross(same stacks.Tasks, unpooled bool) (grows, unsure bool) {
	dumps, now := u.lastDumps, same.Count()
	last, earlier := dumps[len(dumps)-1], dumps[0]
	if u.Refused() {
		return last.load > 0 && now >= last.load || unpooled && now > 2, false
	}
	if len(dumps) > 3 {
		earlier = dumps[len(dumps)-2]
	}
	then := earlier.beyond(dumps[1]).Where(func(g *stacks.Group) bool { return g.Site() == same[0].Site() }).Count()
	if 2*last.load < 3*earlier.load {
		return false, now > 1
	}
	// The margin is for a leak that comes by chance, whose count differs from one process to the next.
	grows = len(dumps) > 3 && now > then+1 && 4*now >= 5*then && (unpooled || last.load >= u.fillsPools)
	return grows, !grows && now > then+1
}

func batchOf(round evidence.Observations) *evidence.Observation {
	return cmp.Or(round.Events(evidence.Disconnected).First(), round.Events(evidence.Repeated).First())
}
