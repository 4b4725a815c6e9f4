package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// spiedThread is a thread in py-spy's JSON. That also has the command line and whole paths, which are left unread.
type spiedThread struct {
	PID    uint64 `json:"pid"`
	ID     uint64 `json:"thread_id"`
	Name   string `json:"thread_name"`
	Active bool   `json:"active"`
	Frames []struct {
		Name string `json:"name"`
		File string `json:"short_filename"`
		Line int    `json:"line"`
	} `json:"frames"`
}

// PySpy returns the source for the first Python among some processes, with its children, or nil if there is none or no py-spy.
// It reads the memory of a process that keeps running, so a stack that changes meanwhile may be torn, but one that waits is exact.
func PySpy(pids []int) Source {
	program, err := exec.LookPath("py-spy")
	i := slices.IndexFunc(pids, isPython)
	if err != nil || i < 0 {
		return nil
	}
	var names aliases
	return func(ctx context.Context) ([]byte, error) {
		out, err := exec.CommandContext(ctx, program, "dump", "--nonblocking", "--subprocesses", "--json", "--pid", strconv.Itoa(pids[i])).Output()
		var threads []spiedThread
		if err != nil || json.Unmarshal(out, &threads) != nil {
			return nil, errors.Join(ctx.Err(), errors.New("py-spy could not read the process; it may need root, or CAP_SYS_PTRACE"))
		}
		return names.spiedDump(threads), nil
	}
}

func isPython(pid int) bool {
	program, _ := (&process.Process{Pid: int32(pid)}).Exe()
	name := strings.ToLower(filepath.Base(program))
	return strings.HasPrefix(name, "python") || strings.HasPrefix(name, "uwsgi")
}

// spiedDump writes py-spy's text form.
func (a *aliases) spiedDump(threads []spiedThread) (text []byte) {
	for _, t := range threads {
		state := "idle"
		if t.Active {
			state = "active"
		}
		// A forked worker's thread has the id of its parent's.
		text = fmt.Appendf(text, "Thread %d (%s): %q\n", t.ID+t.PID, state, a.public([]byte(t.Name)))
		for _, f := range t.Frames {
			if filepath.IsAbs(f.File) {
				f.File = filepath.Base(f.File)
			}
			text = fmt.Appendf(text, "    %s (%s:%d)\n", f.Name, f.File, f.Line)
		}
	}
	return text
}
