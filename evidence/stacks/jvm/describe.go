package jvm

import (
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// markedStack is a group with the marks of its frames.
type markedStack struct {
	*stacks.Group
	// inner stops at the program's first frame, since a callback is not waiting in the library that runs it. near stops at a framework's too.
	all, inner, near mark
	// own is set if some frame is the program's, and foreign if some frame is no library's.
	own, foreign bool
	// wantsLock is set if the dump says that the thread waits for a lock.
	wantsLock bool
}

// describe says what the threads of a group are doing.
func describe(g *stacks.Group, wantsLock bool, marksOf func(string) mark) {
	s := markedStack{Group: g, wantsLock: wantsLock, all: mark(g.Traits)}
	opening := false
	for _, f := range g.Frames {
		s.own, s.foreign = s.own || f.Own(), s.foreign || !f.Library()
		m := marksOf(f.Func)
		if s.inner&mark(stacks.BeginsTransaction) != 0 && !opening && m&mark(stacks.InTransaction) != 0 {
			m, opening = m&^mark(stacks.InTransaction), true // This transaction has yet to begin.
		}
		if s.all |= m; !s.own {
			s.inner |= m
		}
		if !s.foreign {
			s.near |= m
		}
	}
	g.Activity = s.activity()
	g.Traits = s.traits()
}

func (s markedStack) has(trait stacks.Trait) bool { return s.all&mark(trait) != 0 }

func (s markedStack) activity() stacks.Activity {
	wait := s.wait()
	switch {
	case len(s.Frames) == 0, s.inner&idle != 0, s.Frames[0].Func == carrying:
		return stacks.Housekeeping
	case wait == stacks.Locking, wait == stacks.Computing && !s.restsInNativeCode():
		return wait
	case s.inner&poolWait != 0 && wait != stacks.InputOutput:
		return stacks.Acquiring
	case s.inner&mark(stacks.WantsSlot) != 0 && wait != stacks.InputOutput:
		return stacks.Receiving
	case s.inner&databaseCall != 0 && (s.own || s.has(stacks.InRequest) || wait == stacks.InputOutput):
		return stacks.Querying
	case s.inner&roundTrip != 0:
		return stacks.RoundTrip
	case s.inner&shutdown != 0:
		return stacks.Draining
	case s.has(stacks.InRequest):
		return wait
	case s.inner&selector != 0, s.betweenChores(wait):
		return stacks.Housekeeping
	}
	return wait
}

// restsInNativeCode holds for a library's own thread in a native call, which the JVM calls runnable however long it waits.
func (s markedStack) restsInNativeCode() bool {
	return !s.own && s.Pool == "" && !s.has(stacks.InRequest) && s.Frames[0].File == "Native Method"
}

// betweenChores holds for a library's own thread, unless it is held up handing over, or in a task that an executor or a loop gave it.
func (s markedStack) betweenChores(wait stacks.Activity) bool {
	inTask := wait == stacks.Joining && s.Pool != "" || s.foreign && s.has(stacks.EventLoop)
	return !s.own && !inTask && wait != stacks.Sending
}

// wait reads the innermost frames, and so also serves the forms that give no state.
func (s markedStack) wait() stacks.Activity {
	parked := s.near&parks != 0 && s.State != runnable || s.State == waiting || s.State == timedWaiting
	switch {
	case s.wantsLock, parked && s.near&takesLock != 0:
		return stacks.Locking
	case s.near&sleeps != 0:
		return stacks.Sleeping
	case s.near&inputOutput != 0, s.inner&selector != 0, parked && s.inner&socketWait != 0:
		return stacks.InputOutput
	case !parked:
		return stacks.Computing
	case s.inner&mark(stacks.Produces) != 0:
		return stacks.Sending
	case s.inner&joins != 0:
		return stacks.Joining
	case s.near&mark(stacks.TimesOut) != 0 && s.near&(mark(stacks.OnCondition|stacks.WantsSlot)|concurrent) == 0:
		return stacks.Sleeping // It only parks for a time.
	}
	return stacks.Receiving
}

// traits needs the activity.
func (s markedStack) traits() stacks.Trait {
	const ofTheWait = stacks.WantsReadLock | stacks.WantsWriteLock | stacks.WantsSharedLock | stacks.WantsSlot | stacks.OnCondition |
		stacks.TimesOut | stacks.Produces
	traits := stacks.Trait(s.all)&^(ofTheWait|stacks.BeginsTransaction) | stacks.Trait(s.inner)&(ofTheWait|stacks.BeginsTransaction)
	switch s.Activity {
	case stacks.Housekeeping:
		return traits & (stacks.Main | stacks.EventLoop)
	case stacks.Computing:
		traits &^= ofTheWait
	case stacks.Acquiring:
		traits &^= stacks.WantsSlot
	}
	if s.State == timedWaiting {
		traits |= stacks.TimesOut
	}
	if s.inner&takesFromQueue != 0 || s.Activity != stacks.Receiving {
		traits &^= stacks.OnCondition
	}
	if s.has(stacks.InRequest) {
		traits |= stacks.Handler
	}
	if s.inner&databaseCall != 0 && s.Activity != stacks.Acquiring {
		traits |= stacks.UsesConnection
	}
	return traits
}

// traitsOfName knows the threads that only their names tell from others.
func traitsOfName(name string) stacks.Trait {
	switch {
	case name == "main", name == "DestroyJavaVM":
		return stacks.Main
	case scan.HasPrefix(name, "ForkJoinPool.commonPool-worker-", "vert.x-eventloop-", "reactor-http-", "reactor-tcp-", "parallel-"),
		strings.Contains(name, ".actor.default-dispatcher-"):
		return stacks.EventLoop
	}
	return 0
}
