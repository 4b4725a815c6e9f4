package stacks

import "slices"

// Tasks is some tasks of one dump, group by group. Its filters chain.
type Tasks []*Group

// Where keeps the groups for which keep holds.
func (t Tasks) Where(keep func(*Group) bool) (kept Tasks) {
	for _, g := range t {
		if keep(g) {
			kept = append(kept, g)
		}
	}
	return kept
}

// Doing keeps the given activities.
func (t Tasks) Doing(activities ...Activity) Tasks {
	return t.Where(func(g *Group) bool { return slices.Contains(activities, g.Activity) })
}

// With keeps those that have any of the traits.
func (t Tasks) With(traits Trait) Tasks { return t.Where(func(g *Group) bool { return g.Is(traits) }) }

// Lacking keeps those that have none of the traits.
func (t Tasks) Lacking(traits Trait) Tasks {
	return t.Where(func(g *Group) bool { return !g.Is(traits) })
}

// Active leaves out the housekeeping.
func (t Tasks) Active() Tasks {
	return t.Where(func(g *Group) bool { return g.Activity != Housekeeping })
}

// Blocked keeps those that wait for a lock or a pooled connection.
func (t Tasks) Blocked() Tasks { return t.Doing(Locking, Acquiring) }

// Parked keeps those that wait on a channel or for other tasks.
func (t Tasks) Parked() Tasks { return t.Where((*Group).Parked) }

// AtWork keeps those that will move on without any other task's help.
func (t Tasks) AtWork() Tasks { return t.Where((*Group).AtWork) }

// Sum adds up something over the groups.
func (t Tasks) Sum(of func(*Group) int) (n int) {
	for _, g := range t {
		n += of(g)
	}
	return n
}

// Count is the number of tasks.
func (t Tasks) Count() int { return t.Sum(func(g *Group) int { return g.Count }) }

// Minutes is the longest wait that the runtime reported.
func (t Tasks) Minutes() (longest int) {
	for _, g := range t {
		longest = max(longest, g.Minutes)
	}
	return longest
}

// LargestFirst sorts a copy by size, and otherwise keeps the order.
func (t Tasks) LargestFirst() Tasks {
	return slices.SortedStableFunc(slices.Values(t), func(a, b *Group) int { return b.Count - a.Count })
}

// Largest is the first of the largest groups. There must be one.
func (t Tasks) Largest() *Group {
	return slices.MaxFunc(t, func(a, b *Group) int { return a.Count - b.Count })
}

// Oldest is the first of the groups that have waited longest. There must be one.
func (t Tasks) Oldest() *Group {
	return slices.MaxFunc(t, func(a, b *Group) int { return a.Minutes - b.Minutes })
}

// Set is the set of the groups.
func (t Tasks) Set() map[*Group]bool {
	set := make(map[*Group]bool, len(t))
	for _, g := range t {
		set[g] = true
	}
	return set
}

// Partition splits tasks by a key, in order of first appearance.
func Partition[K comparable](t Tasks, key func(*Group) K) (parts []Tasks) {
	index := map[K]int{}
	for _, g := range t {
		k := key(g)
		i, ok := index[k]
		if !ok {
			i, index[k], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], g)
	}
	return parts
}

// Distinct keeps the first of each group that is there more than once.
func (t Tasks) Distinct() Tasks {
	seen := map[*Group]bool{}
	return t.Where(func(g *Group) bool {
		first := !seen[g]
		seen[g] = true
		return first
	})
}

// BySite splits tasks by the line at which they stand, the largest group's first.
func (t Tasks) BySite() []Tasks { return Partition(t.LargestFirst(), (*Group).Site) }

// ByLine splits tasks as BySite does, and also by what they are doing there.
func (t Tasks) ByLine() []Tasks {
	type line struct {
		Frame
		Activity
	}
	return Partition(t.LargestFirst(), func(g *Group) line { return line{g.Site(), g.Activity} })
}

// IDs is the set of the tasks' ids.
func (t Tasks) IDs() map[int64]bool {
	ids := map[int64]bool{}
	for _, g := range t {
		for _, id := range g.IDs {
			ids[id] = true
		}
	}
	return ids
}

// Without drops the tasks that other has, wherever they stand there.
func (t Tasks) Without(other Tasks) Tasks {
	ids := other.IDs()
	return t.WhereID(func(id int64) bool { return !ids[id] })
}

// AlsoIn keeps the tasks that other has, wherever they stand there.
func (t Tasks) AlsoIn(other Tasks) Tasks {
	ids := other.IDs()
	return t.WhereID(func(id int64) bool { return ids[id] })
}

// WhereID keeps single tasks. A group of which only some are kept is replaced by a smaller copy.
func (t Tasks) WhereID(keep func(id int64) bool) (kept Tasks) {
	for _, g := range t {
		part := *g
		part.Count, part.IDs, part.Arguments, part.Parents = 0, nil, nil, nil
		for i, id := range g.IDs {
			if keep(id) {
				part.Count++
				part.IDs, part.Arguments, part.Parents = append(part.IDs, id), append(part.Arguments, g.Arguments[i]), append(part.Parents, g.Parents[i])
			}
		}
		switch part.Count {
		case g.Count:
			kept = append(kept, g)
		case 0:
		default:
			kept = append(kept, &part)
		}
	}
	return kept
}
