// Package stacks is the model of what a process's tasks are doing, whatever its
// runtime. A task is a goroutine, a thread, an asyncio task or a timer. The packages beneath read dumps into it.
package stacks

import (
	"hash/maphash"
	"slices"
	"strings"
)

// Dump is every task of a process at one instant.
type Dump struct {
	// Tasks are in order of first appearance.
	Tasks Tasks
	// Truncated is set when the input begins or ends inside the dump.
	Truncated bool
	// Unread counts the tasks whose header could not be read. They are among Tasks,
	// with a guessed state and perhaps a negative id, and the dump counts as Truncated.
	Unread int
	// OnlyLeaked is set for a profile that leaves out every task that can still wake.
	// It counts as Truncated too, so that nothing is proved from who is absent.
	OnlyLeaked bool
	// Line is where the dump starts in the input, or 0 in a protobuf profile.
	Line int
	// Crash is the line with which the runtime ended the process, such as
	// "SIGQUIT: quit" or "panic: ...". It is empty for a process that lived on.
	Crash string
	// Deadlocked is set if the runtime itself found every task blocked.
	Deadlocked bool
	// NamesHolders is set if the dump says who holds each lock that a task waits for.
	NamesHolders bool
	// Source is the process, pod or container that the log prefix names.
	Source string
	// Stamp is whatever the runtime printed of the time. Dumps with different stamps are no copies of each other.
	Stamp string
}

// Group is the tasks of a dump that share a state and a stack.
type Group struct {
	// State is the runtime's wait reason, such as "chan receive". For forms
	// that carry none it is inferred from the frames, or empty.
	State string
	// Frames run from the innermost call outwards. The groups of an input share them.
	Frames    []*Frame
	CreatedBy Frame
	Count     int
	// IDs is empty for forms that do not number their tasks.
	IDs []int64
	// Arguments holds, for each of IDs, a checksum of the argument words on its
	// stack, or 0 if none is an address. It tells a task that stayed from
	// one that came round again, and one process from another.
	Arguments []uint32
	// Parents holds, for each of IDs, the task that started it, or 0.
	Parents []int64
	// Wants holds the first few distinct addresses of the locks that members wait for.
	Wants []uint64
	// Holds has the locks that the runtime says members hold, of those that some task wants.
	Holds []Hold
	// Name is the first member's, where tasks have names, and Pool names the executor whose workers they are.
	Name, Pool string
	// Minutes is the longest wait that the runtime reported in the group.
	Minutes int
	// Line is where the first member starts in the input, counted from 1.
	Line int

	Activity Activity
	Traits   Trait
	Runtime  Runtime
}

// Hold is a lock that a task has.
type Hold struct {
	Address uint64
	// Frame is the call that took it, or nil if the runtime does not say.
	Frame *Frame
}

// Is reports whether the group has any of the traits.
func (g *Group) Is(traits Trait) bool { return g.Traits&traits != 0 }

// Site is the innermost frame of the program's own code, unless that is only middleware. A task with none is
// known by the own statement that started it, or else by its library.
func (g *Group) Site() Frame {
	var dependency *Frame
	for _, f := range g.Frames {
		switch {
		case f.Own():
			return *f
		case f.Dispatches && dependency != nil:
			return *dependency
		case f.Origin == Dependency && dependency == nil:
			dependency = f
		}
	}
	if g.CreatedBy.Own() {
		return g.CreatedBy
	}
	if dependency != nil {
		return *dependency
	}
	var library *Frame
	for _, f := range g.Frames {
		// The outermost function says what a library's own task is for.
		if f.Origin == Library && (library == nil || g.Activity == Housekeeping) {
			library = f
		}
	}
	if library != nil {
		return *library
	}
	if len(g.Frames) > 0 {
		return *g.Frames[0]
	}
	return g.CreatedBy
}

// Index is how far out on the stack a frame is, or -1.
func (g *Group) Index(frame Frame) int {
	return slices.IndexFunc(g.Frames, func(f *Frame) bool { return *f == frame })
}

// Call is the library function that the site has called, or nil if it waits in a statement of its own.
func (g *Group) Call() *Frame {
	i := g.Index(g.Site())
	if i <= 0 || strings.HasPrefix(g.Frames[i-1].Func, "runtime.") {
		return nil
	}
	return g.Frames[i-1]
}

// Caller is the frame of the program's own that has called the site, or nil.
func (g *Group) Caller() *Frame {
	site := g.Index(g.Site())
	if site < 0 || site == len(g.Frames)-1 || !g.Frames[site].Own() || !g.Frames[site+1].Own() {
		return nil
	}
	return g.Frames[site+1]
}

// AtWork reports whether the group will move on without any other task's help.
func (g *Group) AtWork() bool {
	return slices.Contains([]Activity{Computing, Sleeping, Querying, RoundTrip, InputOutput}, g.Activity)
}

// Parked reports whether the group waits on a channel or for other tasks. It may be
// queued for a worker, or be the work itself, waiting on a timer.
func (g *Group) Parked() bool {
	return slices.Contains([]Activity{Sending, Receiving, Joining, Unknown}, g.Activity)
}

// Depth counts the frames of the program's own code.
func (g *Group) Depth() (n int) {
	for _, f := range g.Frames {
		if f.Own() {
			n++
		}
	}
	return n
}

// Root names the outermost function of the program's own, which the workers of one pool share.
func (g *Group) Root() string {
	for _, f := range slices.Backward(g.Frames) {
		if f.Own() {
			return f.Func
		}
	}
	return g.Site().Func
}

// Place identifies a stack across dumps, and across the forms of a dump.
type Place uint64

var placeSeed = maphash.MakeSeed()

// Place goes by the frames outside the standard library. It leaves the state
// out, since a background task that has just been woken is still where it was.
func (g *Group) Place() Place {
	var h maphash.Hash
	h.SetSeed(placeSeed)
	onlyLibrary := true
	for _, f := range g.Frames {
		if !f.Library() {
			onlyLibrary = false
			h.WriteString(f.Func)
			maphash.WriteComparable(&h, f.Line)
		}
	}
	if onlyLibrary {
		h.WriteString(string(g.Activity))
		h.WriteString(g.Site().Func)
	}
	return Place(h.Sum64())
}
