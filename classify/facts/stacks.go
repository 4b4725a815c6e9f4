package facts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// Source is one dump. ID and File go into citations.
type Source struct {
	ID, File string
	*stacks.Dump
}

// SourceOf is the dump of an observation.
func SourceOf(o *evidence.Observation) Source { return Source{o.ID, o.Stacks.File, o.Stacks.Dump} }

// Cited stands for the dump where a finding rules out a rival, which takes only its id.
func (s Source) Cited() *evidence.Observation { return &evidence.Observation{ID: s.ID} }

// Name is how a message refers to the dump.
func (s Source) Name() string {
	name := cmp.Or(s.File, s.ID, "The dump")
	if s.Line > 1 {
		return fmt.Sprintf("%s (from line %d)", name, s.Line)
	}
	return name
}

// Stacks is one dump, and who waits for whom in it.
type Stacks struct {
	Source
	Locks  []Lock
	Pool   *Pool
	Queues []Queue
	Gates  []Gate
	// InTurn wait at a gate or a pool that is busy, and not stuck.
	InTurn stacks.Tasks
	// Starved are the executors whose threads all wait for other tasks.
	Starved []Executor
	// Draining waits for the Open requests to end.
	Draining, Open stacks.Tasks
	// Unexplained is the tasks that are part of none of the above.
	Unexplained stacks.Tasks
	// Crowds has every task, the highest rank first.
	Crowds []Crowd

	// Whole is set when no task is known to be missing.
	Whole bool
	// Previous is the latest earlier dump that is surely of the same process.
	Previous *Source
	// Earlier has all the dumps before this one.
	Earlier []Source
	// Sessions are those of the database, as seen beside the dumps.
	Sessions evidence.Observations
	Notices  []string

	// sizes has the number of tasks at each place, in each dump that was compared, oldest first.
	sizes   []map[stacks.Place]int
	unmoved map[int64]bool
	parents map[int64]*stacks.Group
	// edges is the wait-for graph.
	edges map[*stacks.Group]edge
}

// maxExamined bounds the work on a dump with very many stacks. Any task can still be found as a holder.
const maxExamined = 2000

// OfDumps reads dumps that no probe stands behind, given in time order. The last is
// the one that is judged; earlier ones of the same process show what grew and what stayed.
func OfDumps(sources []Source) *Stacks {
	s := &Stacks{edges: map[*stacks.Group]edge{}}
	sources = s.withoutLoneTraces(sources)
	s.Source, s.Earlier = sources[len(sources)-1], sources[:len(sources)-1]
	s.Whole = !s.Truncated && (len(s.Tasks.With(stacks.Main)) > 0 || !s.Numbered())
	s.noteLimits(sources)
	s.compare(s.Earlier)
	s.rankCrowds()
	if s.Deadlocked {
		return s
	}
	if s.Unexplained = s.Tasks; len(s.Crowds) > maxExamined {
		s.notice("Only the %d groups of highest rank were examined for what they wait for.", maxExamined)
		s.Unexplained = nil
		for _, c := range s.Crowds[:maxExamined] {
			s.Unexplained = append(s.Unexplained, c.Tasks...)
		}
	}
	for _, find := range finders {
		find(s)
	}
	return s
}

// withoutLoneTraces drops the traces of one task that recovered panics leave in a log, unless there is nothing else.
func (s *Stacks) withoutLoneTraces(sources []Source) []Source {
	full := slices.DeleteFunc(slices.Clone(sources), func(in Source) bool { return in.Tasks.Count() == 1 && !in.Truncated && !in.Deadlocked })
	if len(full) == 0 {
		return sources[len(sources)-1:]
	}
	if lone := len(sources) - len(full); lone > 0 {
		s.notice("Left out: %s of a single %s.", evidence.Plural(lone, "trace"), full[0].Tasks.Runtime().Noun())
	}
	return full
}

func (s *Stacks) noteLimits(sources []Source) {
	if s.Crash != "" {
		s.notice("The process ended with: %s", s.Crash)
	}
	for _, in := range sources {
		switch {
		case in.OnlyLeaked:
			s.notice("%s lists only leaked goroutines.", in.Name())
		case in.Unread > 0:
			s.notice("In %s, %s could not be read, so those states are guessed.", in.Name(), evidence.Plural(in.Unread, "header"))
		case in.Truncated:
			s.notice("%s is cut off: %s could be read, and more may be missing.", in.Name(), evidence.Counted(in.Tasks))
		}
	}
	if !s.Whole && !s.Truncated && s.Tasks.Count() > 1 {
		s.notice("%s lacks the main %s, so it is only part of a dump.", s.Name(), s.Tasks.Runtime().Noun())
	}
}

func (s *Stacks) notice(format string, args ...any) {
	s.Notices = append(s.Notices, fmt.Sprintf(format, args...))
}

// Numbered reports whether the dump's form gives its tasks ids.
func (s *Stacks) Numbered() bool { return len(s.Tasks) > 0 && len(s.Tasks[0].IDs) > 0 }

// Idle reports whether a group looks like a worker or a loop that awaits work.
func Idle(g *stacks.Group) bool {
	const loopDepth = 2 // A loop, and the function that the go statement names.
	if g.Is(stacks.Handler|stacks.EventLoop) || len(g.Holds) > 0 {
		return false
	}
	switch g.Activity {
	case stacks.Receiving, stacks.Unknown, stacks.Joining:
		// One that waits for others in the middle of an executor's job, or while it closes something, has work in hand.
		midway := g.Activity == stacks.Joining && (g.Pool != "" || isClosing(g))
		return !midway && !g.Is(stacks.WantsSlot) && (g.Depth() <= loopDepth || g.Is(stacks.Main|stacks.OnCondition))
	case stacks.Sleeping, stacks.InputOutput:
		return g.Depth() == 0
	}
	return false
}

// Busy reports whether a group looks to be in the middle of some work.
func Busy(g *stacks.Group) bool {
	return g.Activity != stacks.Housekeeping && g.Activity != stacks.HoldingBody && !Idle(g)
}

// parent returns the group of a task that started another, or nil if it has ended.
func (s *Stacks) parent(id int64) *stacks.Group {
	if s.parents == nil {
		s.parents = map[int64]*stacks.Group{}
		wanted := s.Tasks.Parents()
		for _, g := range s.Tasks {
			for _, id := range g.IDs {
				if wanted[id] {
					s.parents[id] = g
				}
			}
		}
	}
	return s.parents[id]
}

// Orphans counts the tasks whose parent has ended, or is a connection that has finished its request.
func (s *Stacks) Orphans(tasks stacks.Tasks) (n int) {
	for _, g := range tasks {
		for _, id := range g.Parents {
			if parent := s.parent(id); id != 0 && (parent == nil && s.Whole || parent != nil && parent.Is(stacks.Connection) && !parent.Is(stacks.InRequest)) {
				n++
			}
		}
	}
	return n
}

// Producers keeps the tasks that are blocked handing something to a consumer.
func Producers(t stacks.Tasks) stacks.Tasks {
	return t.With(stacks.Produces).Lacking(stacks.Handler | stacks.Main)
}

// HasSibling reports whether the function that started some tasks also started one that is alive elsewhere, such as their consumer.
func (s *Stacks) HasSibling(tasks stacks.Tasks) bool {
	creator, site := tasks[0].CreatedBy, tasks[0].Site()
	return creator.Func != "" && slices.ContainsFunc(s.Tasks, func(g *stacks.Group) bool { return g.CreatedBy.Func == creator.Func && g.Site() != site })
}
