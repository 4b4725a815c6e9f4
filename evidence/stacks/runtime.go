package stacks

import (
	"fmt"
	"slices"
)

// Runtime is what runs the tasks of a process.
type Runtime uint8

// The runtimes whose dumps are read.
const (
	Go Runtime = iota
	JVM
	Python
	Node
)

var runtimeNames = [...]string{"go", "jvm", "python", "node"}

func (r Runtime) String() string { return runtimeNames[r] }

// MarshalText gives the name.
func (r Runtime) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads the name.
func (r *Runtime) UnmarshalText(name []byte) error {
	i := slices.Index(runtimeNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("%q is no runtime", name)
	}
	*r = Runtime(i)
	return nil
}

// Noun is the runtime's own word for a task. Python has threads and asyncio tasks, and Node timers and handles.
func (r Runtime) Noun() string { return [...]string{"goroutine", "thread", "task", "task"}[r] }

// elsewhere words the activities whose names are Go's.
var elsewhere = map[Activity]string{
	Sending:   "waiting for room in a queue",
	Receiving: "waiting on a queue or a condition",
	Joining:   "waiting for another task",
	Draining:  "waiting for requests to end",
	Unknown:   "waiting",
}

// Doing says what the group is doing, in the words of its runtime.
func (g *Group) Doing() string {
	switch words, differs := elsewhere[g.Activity]; {
	case g.Is(WantsSlot):
		return "waiting for a free slot"
	case differs && g.Runtime != Go:
		return words
	}
	return string(g.Activity)
}

// Runtime is that of the tasks.
func (t Tasks) Runtime() Runtime {
	if len(t) == 0 {
		return Go
	}
	return t[0].Runtime
}
