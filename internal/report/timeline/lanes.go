package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// A lane with more marks than this labels its runs of like marks, not each one.
const crowd = 14

func (l layout) lanes() []*Lane {
	return slices.Concat(
		[]*Lane{l.actions()},
		l.requests(),
		[]*Lane{l.calls(), l.counts("Writes at the lock", l.drawn.Of(evidence.KindSessions).Where(waits), func(o *evidence.Observation) string { return fmt.Sprint(o.Sessions.Waiting()) })},
		l.rows(),
		l.levels(),
	)
}

func waits(o *evidence.Observation) bool { return o.Sessions.Waiting() > 0 }

func (l layout) manyInstances() bool {
	return slices.ContainsFunc(l.drawn, func(o *evidence.Observation) bool { return o.Instance > 1 })
}

// mark places an observation along the clock. The lane gives it its height.
func (l layout) mark(o *evidence.Observation, label string) Mark {
	const narrowest = 0.45
	x := l.clock.at(o.At)
	return Mark{
		ID: o.ID, Says: o.Describe(), Style: styleOf(o), Cited: l.cited[o.ID],
		X: x, Width: max(l.clock.at(o.End)-x, narrowest), Label: Label{Text: label},
	}
}

func styleOf(o *evidence.Observation) Style {
	switch {
	case o.HTTP != nil && (o.HTTP.OK() || o.HTTP.Accepted() && o.HTTP.Outcome == evidence.HungUp), o.Call != nil:
		return Reply
	case o.HTTP != nil, o.Gap != nil, o.Exit != nil && o.Exit.Killed():
		return Failure
	}
	return Action
}

// actionLabels shortens what an event says. An empty label keeps the event off the chart.
var actionLabels = map[evidence.Action]string{
	evidence.Started: "started", evidence.Killed: "SIGKILL", evidence.Routed: "routed",
	evidence.Retired: "retired", evidence.UpstreamDown: "dependency fails", evidence.Held: "writes held",
	evidence.Released: "", evidence.UpstreamSlow: "", evidence.Rescued: "",
}

func (l layout) actions() *Lane {
	var marks []Mark
	for _, o := range l.drawn {
		var label string
		switch {
		case o.Event != nil && o.Event.Action == evidence.Terminated:
			label = o.Event.SignalName()
		case o.Event != nil:
			var known bool
			if label, known = actionLabels[o.Event.Action]; !known {
				label = o.Describe()
			}
		case o.Exit != nil:
			label = o.Exit.String()
		case o.Gap != nil:
			label = "not observed"
		case o.Settings != nil:
			label = fmt.Sprintf("file %s, env %s, flag %s", o.Settings.File, cmp.Or(o.Settings.Environment, "empty"), cmp.Or(o.Settings.Flag, "none"))
		}
		if label == "" {
			continue
		}
		if o.Instance > 0 && o.Settings == nil && l.manyInstances() {
			label = fmt.Sprintf("#%d %s", o.Instance, label)
		}
		m := l.mark(o, label)
		switch {
		case o.Event == nil:
		case o.Event.Action == evidence.Held:
			m.Style, m.Width = Hold, max(m.Width, l.hold(o).Width)
		case o.Event.Action == evidence.Retired:
			m.Style, m.Width = Hold, max(m.Width, l.clock.at(o.At+o.Event.Span)-m.X)
			m.Label.Text += ", still routed"
		}
		marks = append(marks, m)
	}
	return stacked(&Lane{Name: "Driver and process"}, marks)
}

var roleNames = map[evidence.Role]string{
	evidence.RoleHealth: "Health", evidence.RoleReady: "Readiness", evidence.RoleSlow: "Slow request", evidence.RoleWrite: "Write",
	evidence.RoleStream: "Stream", evidence.RoleTraffic: "Traffic", evidence.RoleLimit: "Item requests", evidence.RoleUpload: "Upload",
	evidence.RoleRequest: "Request",
}

func roleName(o *evidence.Observation) string {
	return cmp.Or(roleNames[o.HTTP.Role], string(o.HTTP.Role))
}

// requests gives each role a lane on each instance. Their order owes nothing to timing, so twins share it.
func (l layout) requests() []*Lane {
	left := l.drawn.Of(evidence.KindHTTP)
	slices.SortStableFunc(left, func(a, b *evidence.Observation) int {
		return cmp.Or(a.Instance-b.Instance, cmp.Compare(roleName(a), roleName(b)))
	})
	var lanes []*Lane
	for len(left) > 0 {
		first := left[0]
		belongs := func(o *evidence.Observation) bool {
			return o.Instance == first.Instance && o.HTTP.Role == first.HTTP.Role
		}
		own := left.Where(belongs)
		left = slices.DeleteFunc(left, belongs)

		path, _, _ := strings.Cut(first.HTTP.Path, "?")
		lane := &Lane{Name: roleName(first), Detail: first.HTTP.Method + " " + path}
		if l.manyInstances() {
			lane.Name += fmt.Sprintf(", instance %d", first.Instance)
		}
		arrange, label := stacked, answerAndTime
		if len(own) > crowd || first.HTTP.Role == evidence.RoleTraffic {
			arrange, label = inRuns, func(o *evidence.Observation) string { return o.HTTP.Answer() }
		}
		var marks []Mark
		for _, o := range own {
			marks = append(marks, l.mark(o, label(o)))
		}
		lanes = append(lanes, arrange(lane, marks))
	}
	return lanes
}

func answerAndTime(o *evidence.Observation) string {
	const noticeable = 50
	switch {
	case o.HTTP.Role == evidence.RoleLimit:
		return fmt.Sprintf("%d → %s", o.HTTP.Size, o.HTTP.Answer())
	case o.HTTP.Outcome == evidence.HungUp:
		return o.HTTP.Answer() + ", hung up"
	case o.HTTP.Outcome == evidence.Dropped && o.HTTP.Status != 0:
		return o.HTTP.Answer() + ", cut off"
	case o.Took() >= noticeable, o.HTTP.Role == evidence.RoleHealth && o.HTTP.Status != 0:
		return fmt.Sprintf("%s after %s", o.HTTP.Answer(), o.Took())
	}
	return o.HTTP.Answer()
}

// calls draws the side effects. Of other calls a bundle keeps only the first few, so gaps among them would mislead.
func (l layout) calls() *Lane {
	var marks []Mark
	for _, o := range l.drawn.Where(func(o *evidence.Observation) bool { return o.Call != nil && o.Call.Effect }) {
		label := "call"
		if o.Call.Key != 0 {
			label = fmt.Sprint("key ", o.Call.Key)
		}
		marks = append(marks, l.mark(o, label))
	}
	return stacked(&Lane{Name: "Calls to dependency"}, marks)
}

func (l layout) rows() []*Lane {
	counts := l.drawn.Of(evidence.KindRows)
	var keys []int
	for _, o := range counts {
		keys = append(keys, o.Rows.Key)
	}
	slices.Sort(keys)
	var lanes []*Lane
	for _, key := range slices.Compact(keys) {
		lanes = append(lanes, l.counts(fmt.Sprint("Rows for key ", key), counts.Key(key), func(o *evidence.Observation) string { return evidence.Plural(o.Rows.Count, "row") }))
	}
	return lanes
}

// gauge is a number that can be read from one kind of observation.
type gauge struct {
	name string
	kind evidence.Kind
	read func(*evidence.Observation) int
}

var gauges = []gauge{
	{"Goroutines", evidence.KindStacks, func(o *evidence.Observation) int { return o.Stacks.Dump.Tasks.Count() }},
	{"Open descriptors", evidence.KindDescriptors, func(o *evidence.Observation) int { return len(o.Descriptors.List) }},
	{"Files on disk", evidence.KindFiles, func(o *evidence.Observation) int { return len(o.Files.Names) }},
	{"Idle in transaction", evidence.KindSessions, func(o *evidence.Observation) int { return o.Sessions.InTransaction() }},
	{"CPU used, ms", evidence.KindCPU, func(o *evidence.Observation) int { return int(o.CPU.Used) }},
}

func (l layout) levels() []*Lane {
	var lanes []*Lane
	for _, g := range gauges {
		samples := l.drawn.Of(g.kind)
		if g.kind == evidence.KindStacks && len(samples) > 0 && samples[0].Stacks.Dump.Tasks.Runtime() != stacks.Go {
			g.name = "Threads and tasks"
		}
		switch {
		case g.kind == evidence.KindSessions && len(l.drawn.Events(evidence.Held)) > 0:
			// Under a hold, the sessions are drawn as writes at the lock.
		case len(samples.In(evidence.StepRound, evidence.StepBatch, evidence.StepSnapshot)) > 1:
			lanes = append(lanes, l.staircase(g, samples))
		default:
			lanes = append(lanes, l.counts(g.name, samples, func(o *evidence.Observation) string { return fmt.Sprint(g.read(o)) }))
		}
	}
	return lanes
}
