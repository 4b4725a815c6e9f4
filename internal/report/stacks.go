package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const (
	maxGroups = 30
	maxFrames = 24
)

// Group is the tasks of a dump that share a state and a stack.
type Group struct {
	Count int
	// Change is the difference from the first dump, such as "+2".
	Change string
	State  string
	// Site is the service's own innermost function, and Inside the innermost of all.
	Site, Inside string
	Serving      bool
	Frames       string
	// Anchor is set on a cited group.
	Anchor string
}

type changedGroup struct {
	*stacks.Group
	now, before int
	anchor      string
}

// groups lists a dump's groups: all of them in the first dump, and later those
// that differ from it. A capture's first dump is not one at rest, so there what stayed matters too.
func (v *BundleView) groups(entry *Entry, o, first *evidence.Observation) (lines int) {
	var changed []changedGroup
	same, noun := 0, o.Stacks.Dump.Tasks.Runtime().Noun()
	for _, g := range compareDumps(o, first) {
		if anchor := lineAnchor(entry.Anchor, g.Line); g.now > 0 && v.anchors[anchor] {
			g.anchor = anchor
		}
		if g.now == g.before && g.anchor == "" && o.Step != evidence.StepSnapshot {
			same += g.now
			continue
		}
		changed = append(changed, g)
	}
	slices.SortStableFunc(changed, func(a, b changedGroup) int {
		return cmp.Or(min(len(b.anchor), 1)-min(len(a.anchor), 1), (b.now-b.before)-(a.now-a.before), b.now-a.now)
	})
	shown := changed[:min(len(changed), maxGroups)]
	for _, g := range shown {
		entry.Groups = append(entry.Groups, g.view(first != nil))
		lines += min(len(g.Frames), maxFrames)
	}
	switch {
	case first != nil && len(changed) == 0:
		entry.Note = fmt.Sprintf("Every %s stands as in %s. ", noun, first.ID)
	case first != nil && same == 0:
		entry.Note = fmt.Sprintf("Compared with %s. ", first.ID)
	case first != nil:
		entry.Note = fmt.Sprintf("Compared with %s. Not listed: %s standing as they did there. ", first.ID, evidence.Plural(same, noun))
	}
	if more := len(changed) - len(shown); more > 0 {
		entry.Note += fmt.Sprintf("See %s for %s more.", o.Stacks.File, evidence.Plural(more, "group"))
	}
	return lines
}

// compareDumps lists the groups of a dump, and then those that only the first one has.
func compareDumps(o, first *evidence.Observation) []changedGroup {
	var all []changedGroup
	type key struct {
		place stacks.Place
		state string
	}
	index := map[key]int{}
	for _, g := range o.Stacks.Dump.Tasks {
		index[key{g.Place(), g.State}] = len(all)
		all = append(all, changedGroup{Group: g, now: g.Count})
	}
	if first == nil {
		return all
	}
	for _, g := range first.Stacks.Dump.Tasks {
		if i, stayed := index[key{g.Place(), g.State}]; stayed {
			all[i].before += g.Count
		} else {
			all = append(all, changedGroup{Group: g, before: g.Count})
		}
	}
	return all
}

func (g changedGroup) view(compared bool) Group {
	v := Group{Count: g.now, State: clip(g.State), Site: clip(g.Site().Func), Serving: g.Is(stacks.Handler), Anchor: g.anchor}
	if compared && g.now != g.before {
		v.Change = fmt.Sprintf("%+d", g.now-g.before)
	}
	// The call that the service made says more than the runtime's frames beneath it.
	if call := g.Call(); call != nil {
		v.Inside = clip(call.Func)
	}
	var frames strings.Builder
	for i, f := range g.Frames {
		if len(g.Frames) <= maxFrames || i < maxFrames/2 || i >= len(g.Frames)-maxFrames/2 {
			fmt.Fprintln(&frames, clip(f.String()))
		} else if i == maxFrames/2 {
			fmt.Fprintln(&frames, "…")
		}
	}
	if g.CreatedBy.Func != "" {
		fmt.Fprintln(&frames, "created by", clip(g.CreatedBy.String()))
	}
	if len(g.IDs) > 0 && g.now > 0 {
		const most = 8
		fmt.Fprint(&frames, g.Runtime.Noun(), " ids ", g.IDs[:min(len(g.IDs), most)], strings.Repeat(" …", min(max(len(g.IDs)-most, 0), 1)))
	}
	v.Frames = frames.String()
	return v
}
