package diagnosis

import "github.com/diaglab/diaglab/evidence/stacks"

// Analysis is what dumps show with no probe behind them. Its verdict is never healthy.
type Analysis struct {
	Diagnosis
	// Runtime and Tasks are of the last dump. Goroutines is Tasks again, for Go alone.
	Runtime    stacks.Runtime `json:"runtime"`
	Tasks      int            `json:"tasks"`
	Goroutines int            `json:"goroutines"`
	// Totals has the number of tasks in each dump that was compared, oldest first.
	Totals []int `json:"totals,omitempty"`
	// Suspects is never nil, and has the likeliest first.
	Suspects []Suspect `json:"suspects"`
	// Groups has every task: those of each suspect in turn, holders first, and then the rest by rank.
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
	Activity string `json:"activity"`
	Count    int    `json:"count"`
	// Call is the library function that it waits in, Caller the function that it runs under, CreatedBy the statement that started it, and TaskName its first task's.
	Call      *stacks.Frame `json:"call,omitempty"`
	Caller    *stacks.Frame `json:"caller,omitempty"`
	CreatedBy *stacks.Frame `json:"created_by,omitempty"`
	TaskName  string        `json:"task_name,omitempty"`
	// Role is empty for a group that is part of no suspect.
	Role Role `json:"role,omitempty"`
	// Minutes is the longest wait that the runtime reported.
	Minutes int `json:"minutes,omitempty"`
	// Unmoved counts those that the dump before shows in the very same call.
	Unmoved int `json:"unmoved,omitempty"`
	// Grew has the count in each dump, oldest first, if it kept growing.
	Grew []int `json:"grew,omitempty"`
	// SetAside is "idle" or "housekeeping" for a group that is counted as such.
	SetAside string `json:"set_aside,omitempty"`
	// Tasks are its members, and Stacks what Analysis.AddStacks makes of them.
	Tasks  stacks.Tasks `json:"-"`
	Stacks []Stack      `json:"stacks,omitempty"`
}

// Stack is one whole stack, from the innermost call outwards.
type Stack struct {
	Count  int             `json:"count"`
	State  string          `json:"state"`
	Frames []*stacks.Frame `json:"frames"`
}

// AddStacks gives each group its whole stacks.
func (a *Analysis) AddStacks() {
	for i, group := range a.Groups {
		for _, g := range group.Tasks {
			a.Groups[i].Stacks = append(a.Groups[i].Stacks, Stack{g.Count, g.State, g.Frames})
		}
	}
}

// SetAside counts the tasks that look harmless, and are part of no suspect.
type SetAside struct {
	// Idle are workers and loops that await work.
	Idle int `json:"idle"`
	// Housekeeping are the runtime's, listeners and idle connections.
	Housekeeping int `json:"housekeeping"`
}
