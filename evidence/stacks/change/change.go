// Package change compares a goroutine dump with one taken at rest, so that
// idle workers and background tasks drop out and the work in hand remains.
package change

import (
	"slices"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Goroutine is one member of a group.
type Goroutine struct {
	ID       int64
	Activity stacks.Activity
	*stacks.Group
}

// timeoutHandler runs each request on a goroutine of its own, and waits for that.
const timeoutHandler = "net/http.(*timeoutHandler).ServeHTTP"

// Serving reports whether the goroutine runs an HTTP handler.
func (g Goroutine) Serving() bool { return g.Is(stacks.Handler) }

// parent is the goroutine that started this one, or 0 if the dump does not say.
func (g Goroutine) parent() int64 {
	if i := slices.Index(g.IDs, g.ID); i >= 0 && i < len(g.Parents) {
		return g.Parents[i]
	}
	return 0
}

// Set is some goroutines of one dump.
type Set []Goroutine

// All lists the goroutines of a dump, less the housekeeping and those that
// only stand in for a handler under http.TimeoutHandler.
func All(dump *stacks.Dump) Set {
	var set Set
	for _, g := range dump.Tasks {
		activity := g.Activity
		if activity == stacks.Housekeeping || g.State == "select" && len(g.Frames) > 0 && g.Frames[0].Func == timeoutHandler {
			continue
		}
		for _, id := range g.IDs {
			set = append(set, Goroutine{id, activity, g})
		}
	}
	return set
}

// Busy lists the goroutines that stand where none stood at rest.
func Busy(rest, now *stacks.Dump) Set {
	idle := map[string]bool{}
	for _, g := range rest.Tasks {
		idle[place(g)] = true
	}
	moved := &stacks.Dump{Tasks: slices.DeleteFunc(slices.Clone(now.Tasks), func(g *stacks.Group) bool { return idle[place(g)] })}
	return All(moved)
}

// place identifies a stack by the program's own frames. The state is left out,
// since a background task that has just been woken is still where it was.
func place(g *stacks.Group) string {
	var b strings.Builder
	for _, f := range g.Frames {
		if !f.Library() {
			b.WriteString(f.Func + ":" + strconv.Itoa(f.Line) + " ")
		}
	}
	if b.Len() == 0 {
		return string(g.Activity) + g.CreatedBy.Func
	}
	return b.String()
}

// Where keeps the goroutines for which keep holds.
func (s Set) Where(keep func(Goroutine) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(g Goroutine) bool { return !keep(g) })
}

// Doing keeps the given activities.
func (s Set) Doing(activities ...stacks.Activity) Set {
	return s.Where(func(g Goroutine) bool { return slices.Contains(activities, g.Activity) })
}

// Handlers keeps the goroutines inside an HTTP handler.
func (s Set) Handlers() Set { return s.Where(Goroutine.Serving) }

// Without drops the goroutines that other has, wherever they stand there.
func (s Set) Without(other Set) Set {
	ids := make(map[int64]bool, len(other))
	for _, g := range other {
		ids[g.ID] = true
	}
	return s.Where(func(g Goroutine) bool { return !ids[g.ID] })
}

// AlsoIn keeps the goroutines that other has, wherever they stand there.
func (s Set) AlsoIn(other Set) Set { return s.Without(s.Without(other)) }

// Blocked keeps those that wait for a lock or a pooled connection.
func (s Set) Blocked() Set { return s.Doing(stacks.Locking, stacks.Acquiring) }

// Parked keeps those that wait on a channel or for other goroutines. One may
// be queued for a worker, or be the work itself, waiting on a timer.
func (s Set) Parked() Set { return s.Doing(stacks.Sending, stacks.Receiving, stacks.Joining) }

// AtWork keeps those that will move on without any other goroutine's help.
func (s Set) AtWork() Set {
	return s.Doing(stacks.Computing, stacks.Sleeping, stacks.Querying, stacks.RoundTrip, stacks.InputOutput)
}

// Stalled reports whether some are blocked and none could be about to unblock
// them. One that is parked does not count against that if it started a blocked
// one, nor do parked handlers if each can be waiting for a blocked worker.
// Any other may be a holder on a timer.
func (s Set) Stalled() bool {
	blocked := s.Blocked()
	if len(blocked) == 0 || len(s.AtWork()) > 0 {
		return false
	}
	parents := map[int64]bool{}
	for _, g := range blocked {
		parents[g.parent()] = true
	}
	parked := s.Parked().Where(func(g Goroutine) bool { return !parents[g.ID] })
	return len(parked) == 0 ||
		len(parked.Handlers()) == len(parked) && len(blocked.Handlers()) == 0 && len(parked) <= len(blocked)
}

// LessQueuedSince drops the waiting handlers that an earlier set lacks. They
// came after the work in hand, so they are not about to give it what it needs.
func (s Set) LessQueuedSince(earlier Set) Set {
	late := s.Without(earlier).Handlers()
	if len(s.AlsoIn(earlier).Blocked()) > 0 {
		s = s.Without(late.Blocked())
	}
	return s.Without(late.Parked())
}

// LessPassing drops the background tasks that come and go. Whatever holds up a
// blocked goroutine has been busy in every earlier set that shows it blocked there.
func (s Set) LessPassing(earlier ...Set) Set {
	sites := map[int64]stacks.Frame{}
	for _, g := range s.Blocked() {
		sites[g.ID] = g.Site()
	}
	lasting := s
	for _, then := range earlier {
		if slices.ContainsFunc(then.Blocked(), func(g Goroutine) bool { site, ok := sites[g.ID]; return ok && site == g.Site() }) {
			lasting = lasting.AlsoIn(then)
		}
	}
	return lasting
}

// Commonest is a member of the largest group. The set must not be empty.
func (s Set) Commonest() Goroutine {
	return slices.MaxFunc(s, func(a, b Goroutine) int { return a.Count - b.Count })
}
