package suspects

import (
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Group is the goroutines that do one thing at one line of the program.
type Group struct {
	stacks.Frame
	Activity stacks.Activity `json:"activity"`
	Count    int             `json:"count"`
	// Role is empty for a group that is part of no suspect.
	Role Role `json:"role,omitempty"`
	// Minutes is the longest wait that the runtime reported.
	Minutes int `json:"minutes,omitempty"`
	// Unmoved counts those that the dump before shows in the very same call.
	Unmoved int `json:"unmoved,omitempty"`
	// Grew has the count in each dump, oldest first, if it kept growing.
	Grew []int `json:"grew,omitempty"`
}

// SetAside counts the goroutines that Groups leaves out.
type SetAside struct {
	// Idle are workers and loops that await work.
	Idle int `json:"idle"`
	// Housekeeping are the runtime's, listeners and idle connections.
	Housekeeping int `json:"housekeeping"`
}

func tabulate(s *scene, leads []lead) (groups []Group, aside SetAside) {
	groups = []Group{}
	listed := map[*member]bool{}
	list := func(members []*member, role Role) {
		members = filter(members, func(m *member) bool { return !listed[m] })
		for _, m := range members {
			listed[m] = true
		}
		groups = append(groups, merge(members, role)...)
	}
	for _, l := range leads {
		list(l.holders, Holder)
		if l.role == Leaked {
			list(l.waiters, Leaked)
		}
		list(l.waiters, Waiter)
	}
	var rest []*member
	for _, m := range s.members {
		switch {
		case listed[m]:
		case m.activity == stacks.Housekeeping:
			aside.Housekeeping += m.Count
		case m.idle && gain(m.counts) == 0:
			aside.Idle += m.Count
		default:
			rest = append(rest, m)
		}
	}
	others := merge(rest, "")
	slices.SortStableFunc(others, func(a, b Group) int { return b.Count - a.Count })
	return append(groups, others...), aside
}

// merge joins the groups that differ only in how they came to their line.
func merge(members []*member, role Role) (groups []Group) {
	type key struct {
		site     stacks.Frame
		activity stacks.Activity
	}
	for _, same := range partition(members, func(m *member) key { return key{m.site, m.activity} }) {
		g := Group{
			Frame: same[0].site, Activity: same[0].activity, Role: role,
			Count: count(same), Minutes: minutes(same), Unmoved: unmoved(same),
		}
		if same[0].isWatcher() {
			g.Activity = "watching an open transaction or rows"
		}
		if counts := trend(same); gain(counts) > 0 {
			g.Grew = counts
		}
		groups = append(groups, g)
	}
	return groups
}
