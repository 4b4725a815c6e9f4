package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Work is the request that a finding is about: the first of those that it cites, or else the one that its probe repeats.
func (f *Facts) Work(cited evidence.Observations) *evidence.Observation {
	roles := []evidence.Role{evidence.RoleWrite, evidence.RoleStream, evidence.RoleRequest}
	switch f.Probe {
	case evidence.Stop:
		return cited.Requests(append(roles, evidence.RoleSlow, evidence.RoleUpload)...).First()
	case evidence.Retry, evidence.Cancel, evidence.Repeat:
		return f.Observations.Requests(roles...).First()
	default:
		return nil
	}
}

// Table is the one that writes were held at, if the bundle names it.
func (f *Facts) Table() string {
	if held := f.Observations.Events(evidence.Held).First(); held != nil {
		return held.Event.Table
	}
	return ""
}

// Serving finds the tasks that did the work of a request, in the dumps that were taken while one like it was under way.
func (f *Facts) Serving(request *evidence.Observation) stacks.Tasks {
	dumps := f.Observations.Of(evidence.KindStacks)
	last := dumps.In(evidence.StepLocate)
	switch role := request.HTTP.Role; {
	case role == evidence.RoleWrite:
		held := dumps.In(evidence.StepHeld, evidence.StepWork)
		if slow := f.Observations.Requests(evidence.RoleSlow).First(); slow != nil {
			held = held.Between(0, slow.At) // The slow request may wait for the database too.
		}
		return oneSite(tasksOf(cmp.Or(held.First(), last.First())).Doing(stacks.Querying))
	case f.Probe == evidence.Cancel:
		open := dumps.Between(request.At, request.End).First()
		return oneSite(tasksOf(cmp.Or(open, last.First())).Without(tasksOf(dumps.In(evidence.StepRest).First())).With(stacks.Handler))
	case role == evidence.RoleSlow && len(last) > 0:
		return oneSite(tasksOf(last.Last()).With(stacks.Handler))
	case role == evidence.RoleSlow:
		work := dumps.In(evidence.StepWork)
		return oneSite(tasksOf(work.Last()).Without(tasksOf(work.First())).With(stacks.Handler))
	}
	return nil
}

func tasksOf(dump *evidence.Observation) stacks.Tasks {
	if dump == nil {
		return nil
	}
	return dump.Stacks.Dump.Tasks
}

// oneSite prefers handlers, and gives nothing if the tasks stand at several lines, since a wrong line is worse than none.
func oneSite(tasks stacks.Tasks) stacks.Tasks {
	tasks = tasks.Where(func(g *stacks.Group) bool { return g.Depth() > 0 })
	if handlers := tasks.With(stacks.Handler); len(handlers) > 0 {
		tasks = handlers
	}
	if len(tasks.BySite()) != 1 {
		return nil
	}
	return tasks
}

// Kind says what the things are, with a pattern for their names if they are files.
func (r *Resource) Kind() string {
	_, kind, _ := strings.Cut(evidence.Plural(2, r.Noun), " ")
	if pattern := namePattern(r.names); pattern != "" {
		return kind + r.State + ", named " + pattern
	}
	return kind + r.State
}

// namePattern has a star for the part in which names differ. It is empty if that is all of them.
func namePattern(names []string) string {
	if len(slices.Compact(slices.Clone(names))) <= 1 {
		return strings.Join(names[:min(len(names), 1)], "")
	}
	prefix, suffix := []rune(names[0]), []rune(names[0])
	for _, name := range names {
		for !strings.HasPrefix(name, string(prefix)) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	for _, name := range names {
		for !strings.HasSuffix(name[len(string(prefix)):], string(suffix)) {
			suffix = suffix[1:]
		}
	}
	// Numbers may agree in a digit or two by chance.
	const digits = "0123456789"
	if pattern := strings.TrimRight(string(prefix), digits) + "*" + strings.TrimLeft(string(suffix), digits); pattern != "*" {
		return pattern
	}
	return ""
}
