package python

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// describe says what each task of the dumps is doing.
func describe(dumps []*stacks.Dump) {
	lookup, known := marks.Lookup(), map[*stacks.Frame]mark{}
	marksOf := func(f *stacks.Frame) mark {
		m, ok := known[f]
		if !ok {
			file := f.File
			if isNative(file) {
				file = "<native>"
			}
			m = lookup(file+":"+f.Func) | lookup(file+":"+f.Func[strings.LastIndexByte(f.Func, '.')+1:])
			known[f] = m
		}
		return m
	}
	for _, d := range dumps {
		for _, g := range d.Tasks {
			s := markStack(g, marksOf)
			g.Activity = s.activity()
			if g.Traits = s.traits(); g.Name == "" && s.all&worker != 0 {
				g.Pool = "the executors" // faulthandler gives no names to tell them apart.
			}
		}
		// Every process has a main thread, so a dump without one is an excerpt.
		d.Truncated = d.Truncated || len(d.Tasks.With(stacks.Main)) == 0
	}
}

// markedStack is a group with the marks of its frames.
type markedStack struct {
	*stacks.Group
	// inner leaves out the frames beneath the first of the program's own: a callback that a
	// library runs is not waiting in that library. top is the innermost frame in Python, with its calls into C.
	all, inner, top mark
	// own is set if some frame is the program's, and working if a worker is doing more than taking from its queue.
	own, working bool
	// inLoop is set if an event loop is running something, and loopWaits if it has nothing to run.
	inLoop, loopWaits bool
}

func markStack(g *stacks.Group, marksOf func(*stacks.Frame) mark) markedStack {
	// These say what lies above the frame in hand: any call but a native one, a frame in Python, and one that is no library's.
	var calling, inPython, foreign bool
	s := markedStack{Group: g}
	for _, f := range g.Frames {
		m := marksOf(f)
		if m&runsLoop != 0 && s.all&runsLoop == 0 {
			// uvloop has no frame of its own between the call that runs it and a callback.
			s.inLoop = foreign || s.all&callback != 0
			s.loopWaits = !s.inLoop
		}
		if m&worker != 0 && s.all&worker == 0 {
			s.working = foreign || calling && s.all&(receive|lock) == 0
		}
		s.all |= m
		if s.own = s.own || f.Own(); !s.own {
			s.inner = s.all
		}
		if !inPython {
			s.top |= m
		}
		if !isNative(f.File) {
			calling, inPython, foreign = true, inPython || f.File != "<built-in>", foreign || !f.Library()
		}
	}
	return s
}

func (s markedStack) inRequest() bool {
	return s.all&mark(stacks.InRequest) != 0 || s.all&requestWorker != 0 && s.working && s.State != awaiting
}

func (s markedStack) activity() stacks.Activity {
	has := func(m mark) bool { return s.inner&m != 0 }
	switch {
	case s.isHousekeeping():
		return stacks.Housekeeping
	case s.State == active && s.top&(sleep|mark(stacks.OnCondition)) == 0:
		return stacks.Computing
	case has(poolWait) && !has(connecting) && s.top&databaseCall == 0:
		return stacks.Acquiring
	case has(databaseCall | connecting):
		return stacks.Querying
	case has(roundTrip):
		return stacks.RoundTrip
	case has(mark(stacks.Produces)):
		return stacks.Sending
	case has(join):
		return stacks.Joining
	case has(mark(stacks.WantsSlot | stacks.OnCondition)), has(receive):
		return stacks.Receiving
	case has(lock):
		return stacks.Locking
	case has(sleep):
		return stacks.Sleeping
	case has(inputOutput) && !s.loopWaits:
		return stacks.InputOutput
	}
	return stacks.Unknown
}

func (s markedStack) isHousekeeping() bool {
	switch {
	case s.inner&standsIn != 0 && s.inner&mark(stacks.WantsSlot) == 0 && s.State == awaiting:
		return true
	case s.all&afterReply != 0 && s.top&sleep != 0: // A job that is put off ends by itself.
		return true
	case s.inRequest():
		return false
	}
	return s.loopWaits || s.inner&waitsForWork != 0 || s.inner&worker != 0 && !s.working
}

// traits needs the activity.
func (s markedStack) traits() stacks.Trait {
	const anywhere = stacks.InTransaction
	traits := stacks.Trait(s.inner) | stacks.Trait(s.all)&anywhere
	set := func(trait stacks.Trait, holds bool) {
		if traits &^= trait; holds {
			traits |= trait
		}
	}
	atWork := s.Activity != stacks.Housekeeping
	keepIf := func(trait stacks.Trait, holds bool) { set(trait, holds && traits&trait != 0) }
	set(stacks.Handler|stacks.InRequest, s.inRequest() && s.all&afterReply == 0 && atWork)
	set(stacks.Main, s.isMain())
	set(stacks.EventLoop, s.inLoop && atWork)
	set(stacks.UsesConnection, s.Activity == stacks.Querying && s.inner&listening == 0 || s.Activity == stacks.Computing && s.inner&databaseCall != 0)
	keepIf(stacks.Produces, s.Activity == stacks.Sending)
	keepIf(stacks.WantsSlot, s.Activity == stacks.Receiving)
	keepIf(stacks.OnCondition, s.Activity == stacks.Receiving && s.inner&(receive|mark(stacks.WantsSlot)) == 0)
	return traits
}

// isMain goes by the outermost frame where threads have no names.
func (s markedStack) isMain() bool {
	for _, f := range slices.Backward(s.Frames) {
		if !isNative(f.File) {
			return s.Name == mainThread || f.Func == "<module>" || f.Func == "_run_module_as_main" || f.Func == "_shutdown"
		}
	}
	return s.Name == mainThread
}
