package golang

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// describe says what each goroutine of the dumps is doing.
func describe(dumps []*stacks.Dump) {
	marksOf := marks.Lookup()
	for _, d := range dumps {
		d.Deadlocked = d.Crash == allAsleep
		adoptMainModule(d)
		for _, g := range d.Tasks {
			s := markedStack{Group: g, creator: marksOf(g.CreatedBy.Func)}
			s.state, _, s.leaked = strings.Cut(g.State, leakedState)
			for _, f := range g.Frames {
				if s.waitsIn == nil && f.Origin != stacks.Internal {
					s.waitsIn = new(marksOf(f.Func))
				}
				s.foreign = s.foreign || !f.Library()
				if s.all |= marksOf(f.Func); !s.foreign {
					s.inner = s.all
				}
				if f.Func == "main.main" {
					s.all |= mark(stacks.Main)
				}
			}
			s.standsIn = s.state == "select" && len(g.Frames) > 0 && marksOf(g.Frames[0].Func)&timeoutHandler != 0
			g.Activity = s.activity()
			g.Traits = s.traits()
		}
	}
}

// adoptMainModule is for a program built with go install, whose own files lie
// in the module cache like those of its dependencies.
func adoptMainModule(d *stacks.Dump) {
	var module string
	for _, g := range d.Tasks {
		if i := slices.IndexFunc(g.Frames, func(f *stacks.Frame) bool { return f.Func == "main.main" }); i >= 0 {
			if path, _, versioned := strings.Cut(g.Frames[i].File, "@v"); versioned {
				module = path + "@v"
			}
			break
		}
	}
	if module == "" {
		return
	}
	adopt := func(f *stacks.Frame) {
		if f.Origin == stacks.Dependency && strings.HasPrefix(f.File, module) {
			f.Origin = stacks.Program
		}
	}
	for _, g := range d.Tasks {
		adopt(&g.CreatedBy)
		for _, f := range g.Frames {
			adopt(f)
		}
	}
}

// markedStack is a group with the marks of its frames.
type markedStack struct {
	*stacks.Group
	// state is State without the word that says it has leaked.
	state  string
	leaked bool
	// inner leaves out the frames beneath the first that is no library's: a
	// callback that a library runs is not waiting in that library.
	all, inner, creator mark
	// waitsIn has the marks of the innermost frame outside the runtime, if there is one.
	waitsIn *mark
	// foreign is set if some frame is no library's.
	foreign bool
	// standsIn is set for the goroutine that only waits for a handler under http.TimeoutHandler.
	standsIn bool
}

func (s markedStack) activity() stacks.Activity {
	parked := s.parkedOn()
	switch {
	case s.all&readLoop != 0 && s.state == "select":
		return stacks.HoldingBody
	case s.inner&shutdown != 0: // It polls, so a dump may catch it running.
		return stacks.Draining
	case s.isHousekeeping():
		return stacks.Housekeeping
	case parked == stacks.Computing:
		return stacks.Computing
	case s.inner&poolWait != 0 && parked != stacks.InputOutput && parked != stacks.Locking:
		return stacks.Acquiring
	case s.inner&databaseCall != 0 && parked != stacks.Locking:
		return stacks.Querying
	case s.inner&roundTrip != 0:
		return stacks.RoundTrip
	}
	return parked
}

func (s markedStack) parkedOn() stacks.Activity {
	switch state := s.state; {
	case state == "", state == "waiting", state == onChannel:
		return stacks.Unknown
	case state == "sleep":
		return stacks.Sleeping
	case scan.HasPrefix(state, "sync.Mutex", "sync.RWMutex"), state == "semacquire" && s.inner&(mutex|mark(stacks.WantsSharedLock)) != 0:
		return stacks.Locking
	case state == "semacquire", strings.HasPrefix(state, "sync."):
		return stacks.Joining
	case strings.HasPrefix(state, "chan send"):
		return stacks.Sending
	case scan.HasPrefix(state, "chan receive", "select"), state == "coroutine":
		return stacks.Receiving
	case state == "IO wait", state == "syscall":
		return stacks.InputOutput
	}
	return stacks.Computing
}

// isHousekeeping holds for a stack of library frames alone, unless it is a
// request in progress, or a library call that the program started with go.
func (s markedStack) isHousekeeping() bool {
	switch {
	case s.all&housekeeping != 0, s.standsIn:
		return true
	case s.Minutes > 0 && s.parkedOn() == stacks.Locking:
		return false
	case len(s.Frames) == 0: // It is running on another thread, or cut off.
		return strings.HasPrefix(s.CreatedBy.Func, "runtime.")
	}
	started := s.CreatedBy.Func != "" && !s.CreatedBy.Library()
	return !s.foreign && !started && s.all&mark(stacks.InRequest|stacks.WantsSlot) == 0
}

// traits needs the activity.
func (s markedStack) traits() stacks.Trait {
	traits := stacks.Trait(s.all)
	set := func(trait stacks.Trait, holds bool) {
		if traits &^= trait; holds {
			traits |= trait
		}
	}
	marked := func(marks mark, trait stacks.Trait) bool { return marks&mark(trait) != 0 }
	set(stacks.Handler, (marked(s.all, stacks.Handler) || s.creator&timeoutHandler != 0) && s.Activity != stacks.Housekeeping)
	set(stacks.Main, marked(s.all, stacks.Main) || slices.Contains(s.IDs, 1))
	set(stacks.WatchesTransaction, marked(s.all, stacks.WatchesTransaction) && s.Activity == stacks.Housekeeping && s.state != "runnable")
	set(stacks.WantsWriteLock, s.all&writeLock != 0 && s.all&mutex == 0)
	set(stacks.BeginsTransaction, marked(s.inner, stacks.BeginsTransaction))
	set(stacks.UsesConnection, s.AtWork() && s.all&databaseCall != 0 && s.all&listening == 0 || s.all&connecting != 0)
	set(stacks.WantsSlot, s.waitsIn != nil && marked(*s.waitsIn, stacks.WantsSlot) && s.Parked())
	set(stacks.Produces, s.Activity == stacks.Sending && traits&stacks.WantsSlot == 0 || marked(s.all, stacks.Produces))
	set(stacks.Selects, s.state == "select")
	set(stacks.OnCondition, s.state == "sync.Cond.Wait")
	set(stacks.Leaked, s.leaked)
	return traits
}
