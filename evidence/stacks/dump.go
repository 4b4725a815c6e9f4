// Package stacks reads Go goroutine dumps and says what each goroutine is doing.
package stacks

import "fmt"

// Frame is one call on a stack.
type Frame struct {
	Func string `json:"function"`
	File string `json:"file"`
	Line int    `json:"line"`
}

func (f Frame) String() string {
	return fmt.Sprintf("%s (%s:%d)", f.Func, f.File, f.Line)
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
	// Truncated is set when the input ends inside the dump.
	Truncated bool
}
