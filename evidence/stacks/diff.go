package stacks

// Busy lists the tasks that stand where none stood at rest, so that idle
// workers and background tasks drop out and the work in hand remains.
func Busy(rest, now *Dump) Tasks {
	idle := rest.Tasks.Sizes()
	return now.Tasks.Active().Where(func(g *Group) bool { return idle[g.Place()] == 0 })
}

// Sizes counts the tasks at each place.
func (t Tasks) Sizes() map[Place]int {
	sizes := map[Place]int{}
	for _, g := range t {
		sizes[g.Place()] += g.Count
	}
	return sizes
}

// Relation is how an earlier dump relates to a later one.
type Relation int

// The relations. Unproven means that nothing shows whether the process is the same.
const (
	Unproven Relation = iota
	SameProcess
	OtherProcess
	SameDump
)

// sighting is one task in one dump.
type sighting struct {
	*Group
	place     Place
	arguments uint32
}

func (t Tasks) sightings() map[int64]sighting {
	all := map[int64]sighting{}
	for _, g := range t {
		place := g.Place()
		for i, id := range g.IDs {
			all[id] = sighting{g, place, g.Arguments[i]}
		}
	}
	return all
}

// Diff relates two dumps, and gives the ids of the tasks that both show in the very same call.
func Diff(earlier, later *Dump) (relation Relation, unmoved map[int64]bool) {
	// Of the tasks that are at one place in both, those with addresses on their
	// stacks agree within a process, and differ between two.
	var stayed, agree, differ int
	mainAgrees, minutesAgree := false, true
	before, unmoved := earlier.Tasks.sightings(), map[int64]bool{}
	for id, now := range later.Tasks.sightings() {
		then, ok := before[id]
		switch {
		case !ok:
		case then.CreatedBy.Func != now.CreatedBy.Func && then.CreatedBy.Func != "" && now.CreatedBy.Func != "":
			return OtherProcess, nil
		case then.place != now.place:
		case then.arguments != now.arguments:
			differ++
		default:
			stayed++
			// One that computes, or sleeps in a loop, comes round to the same call again and again.
			unmoved[id] = now.Activity != Computing && (now.Activity != Sleeping || now.Is(Handler))
			minutesAgree = minutesAgree && then.Minutes == now.Minutes
			if now.arguments != 0 {
				agree, mainAgrees = agree+1, mainAgrees || now.Is(Main)
			}
		}
	}
	// A dump that is cut off may lack the end of its last task.
	isCutCopy := func(d *Dump) bool { return d.Truncated && stayed >= d.Tasks.Count()-1 }
	mayBeCopy := earlier.Stamp == later.Stamp || earlier.Stamp == "" || later.Stamp == ""
	// A JVM's checksums change whenever a thread runs or the collector moves an object, but hardly agree by chance.
	jvm := later.Tasks.Runtime() == JVM
	switch {
	case earlier.Tasks.Runtime() != later.Tasks.Runtime():
		return OtherProcess, nil
	case earlier.Source != later.Source && earlier.Source != "" && later.Source != "":
		return OtherProcess, nil
	case stayed > 0 && mayBeCopy && (minutesAgree && stayed == earlier.Tasks.Count() && stayed == later.Tasks.Count() || isCutCopy(earlier) || isCutCopy(later)):
		return SameDump, nil
	case jvm && agree == 0 && (earlier.Truncated || later.Truncated):
		return Unproven, nil
	case earlier.Crash != "" || agree == 0 && differ > 0:
		return OtherProcess, nil
	case agree > 0 && (agree >= differ || mainAgrees || jvm):
		return SameProcess, unmoved
	}
	return Unproven, nil
}
