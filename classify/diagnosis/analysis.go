package diagnosis

import "github.com/diaglab/diaglab/evidence/stacks"

// Analysis is what dumps show with no probe behind them. Its verdict is never healthy.
type Analysis struct {
	Diagnosis
	// Goroutines counts those of the last dump.
	Goroutines int `json:"goroutines"`
	// Suspects is never nil, and has the likeliest first.
	Suspects []Suspect `json:"suspects"`
	// Groups has the tasks that are not set aside: those of each suspect in turn, holders first, and then the rest.
	Groups   []Group  `json:"groups"`
	SetAside SetAside `json:"set_aside"`
	// Compared is the number of dumps that were compared, the last included.
	Compared int `json:"compared"`
	// Truncated is set when the last dump is cut off.
	Truncated bool `json:"truncated"`
	// Notices say what limits the reading.
	Notices []string `json:"notices"`
}

// Suspect is a finding without its proof: a cause that the stacks suggest, and the code to read first.
type Suspect struct {
	Cause Cause `json:"cause"`
	stacks.Frame
	// Count is the number of tasks that the cause would be holding up.
	Count    int        `json:"count"`
	Role     Role       `json:"role"`
	Why      string     `json:"why"`
	Evidence []Citation `json:"evidence"`
}

// Role is the part that some tasks play in a suspected cause.
type Role string

// The roles. A holder has what the waiters wait for.
const (
	Holder Role = "holder"
	Waiter Role = "waiter"
	Leaked Role = "leaked"
)

// Group is the tasks that do one thing at one line of the program.
type Group struct {
	stacks.Frame
	Activity stacks.Activity `json:"activity"`
	Count    int             `json:"count"`
	// Role is empty for a group that is part of no suspect.
	Role Role `json:"role,omitempty"`
	// Minutes is the longest wait that the runtime reported.
	Minutes int `json:"minutes,omitempty"`
	// Unmoved counts those that the dump before shows in the very same call.
	Unmoved int `json:"unmoved,omitempty"`
	// Grew has the count in each dump, oldest first, if it kept growing.
	Grew []int `json:"grew,omitempty"`
}

// SetAside counts the tasks that Groups leaves out.
type SetAside struct {
	// Idle are workers and loops that await work.
	Idle int `json:"idle"`
	// Housekeeping are the runtime's, listeners and idle connections.
	Housekeeping int `json:"housekeeping"`
}
