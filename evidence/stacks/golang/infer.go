package golang

import (
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// onChannel is the inferred state of a goroutine that is parked on one
// channel, where the form does not show in which direction.
const onChannel = "chan send or receive"

// stateOf reads the wait state from the innermost frames. It is empty when
// they name no wait.
func stateOf(frames []*stacks.Frame) string {
	for i, f := range frames {
		name := strings.TrimPrefix(f.Func, "internal/")
		if state, ok := waits[name]; ok {
			return state
		}
		switch {
		case strings.HasPrefix(name, "sync.runtime_Semacquire"):
			return semaphoreState(frames[i+1:])
		case scan.HasPrefix(name, "syscall.Syscall", "syscall.syscall", "runtime/syscall") || strings.Contains(name, "._Cfunc_"):
			return "syscall"
		case !strings.HasPrefix(name, "runtime"):
			return ""
		}
	}
	return ""
}

var waits = map[string]string{
	"runtime.chansend":            "chan send",
	"runtime.chanrecv":            "chan receive",
	"runtime.selectgo":            "select",
	"runtime.block":               "select (no cases)",
	"runtime.cgocall":             "syscall",
	"os/signal.signal_recv":       "syscall",
	"time.Sleep":                  "sleep",
	"poll.runtime_pollWait":       "IO wait",
	"poll.runtime_Semacquire":     "semacquire",
	"sync.runtime_notifyListWait": "sync.Cond.Wait",
}

func semaphoreState(callers []*stacks.Frame) string {
	for _, f := range callers[:min(len(callers), 2)] {
		switch strings.TrimPrefix(f.Func, "internal/") {
		case "sync.(*Mutex).Lock", "sync.(*Mutex).lockSlow":
			return "sync.Mutex.Lock"
		case "sync.(*RWMutex).Lock":
			return "sync.RWMutex.Lock"
		case "sync.(*RWMutex).RLock":
			return "sync.RWMutex.RLock"
		case "sync.(*WaitGroup).Wait":
			return "sync.WaitGroup.Wait"
		}
	}
	return "semacquire"
}

// inferStates gives each debug=1 record a state. The form hides the runtime
// frames that name a channel wait, but not their counters: every parked
// goroutine starts with that of runtime.gopark, under which a select has one
// more hidden frame and a channel operation two.
func inferStates(records []record, table *scan.FrameTable, allParked bool) []string {
	states := make([]string, len(records))
	votes := map[uint64]int{}
	var gopark uint64
	for i, r := range records {
		states[i] = stateOf(table.Frames(r.frames))
		if (allParked || states[i] != "" && states[i] != "syscall") && r.hidden > 0 {
			if votes[r.leading[0]] += r.count; votes[r.leading[0]] > votes[gopark] {
				gopark = r.leading[0]
			}
		}
	}
	operations := map[uint64][]int{}
	for i, r := range records {
		switch {
		case states[i] != "" || r.hidden < 0:
		case r.hidden == 0 || gopark != 0 && r.leading[0] != gopark:
			states[i] = "runnable"
		case gopark != 0 && r.hidden == 2:
			states[i] = "select"
		case gopark != 0 && r.hidden == 3:
			states[i] = onChannel
			operations[r.leading[1]] = append(operations[r.leading[1]], i)
		}
	}
	// Where both operations occur they can be told apart: the linker keeps the
	// order of the source, in which chansend comes before chanrecv.
	if counters := slices.Sorted(maps.Keys(operations)); len(counters) == 2 && counters[1]-counters[0] < maxChannelCode {
		for which, state := range []string{"chan send", "chan receive"} {
			for _, i := range operations[counters[which]] {
				states[i] = state
			}
		}
	}
	return states
}

// maxChannelCode bounds the size of the machine code of runtime/chan.go.
const maxChannelCode = 16 << 10
