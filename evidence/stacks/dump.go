// Package stacks reads Go goroutine dumps and says what each goroutine is doing.
package stacks

import (
	"fmt"
	"strings"
)

// Frame is one call on a stack.
type Frame struct {
	Func string `json:"function"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// String names the function by its package alone, and the file from its repository's root.
func (f Frame) String() string {
	path, _, _ := strings.Cut(f.Func, "(")
	file := f.File
	if parts := strings.SplitN(file, "/", 4); len(parts) == 4 && parts[0] == "github.com" && !strings.Contains(file, "@") {
		file = parts[3]
	}
	return fmt.Sprintf("%s (%s:%d)", f.Func[strings.LastIndexByte(path, '/')+1:], file, f.Line)
}

// Group is the goroutines of a dump that share a state and a stack.
type Group struct {
	// State is the runtime's wait reason, such as "chan receive". For forms
	// that carry none it is inferred from the frames, or empty.
	State string
	// Frames run from the innermost call outwards.
	Frames    []Frame
	CreatedBy Frame
	Count     int
	// IDs is empty for forms that do not number their goroutines.
	IDs []int64
	// Arguments holds, for each of IDs, a checksum of the argument words on its
	// stack, or 0 if none is an address. It tells a goroutine that stayed from
	// one that came round again, and one process from another.
	Arguments []uint32
	// Parents holds, for each of IDs, the goroutine that started it, or 0.
	// Go prints it since 1.21.
	Parents []int64
	// Locks holds the first few distinct addresses of the mutexes that members
	// wait for. Counted forms and RWMutex frames show none.
	Locks []uint64
	// Minutes is the longest wait that the runtime reported in the group.
	Minutes int
	// Line is where the first member starts in the input, counted from 1.
	Line int
}

// Dump is every goroutine of a process at one instant.
type Dump struct {
	// Groups are in order of first appearance.
	Groups []*Group
	// Goroutines leaves out goroutine 0, which is the scheduler's own stack.
	Goroutines int
	// Truncated is set when the input begins or ends inside the dump.
	Truncated bool
	// Line is where the dump starts in the input, or 0 in a protobuf profile.
	Line int
	// Crash is the line with which the runtime ended the process, such as
	// "SIGQUIT: quit" or "panic: ...". It is empty for a process that lived on.
	Crash string
	// Source is the process, pod or container that the log prefix names.
	Source string
}
