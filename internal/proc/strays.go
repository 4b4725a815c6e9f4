package proc

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// A Mark passes from a command to all its descendants. It tells of those that no Process
// can see, because they left its group and lost their parent, as a daemon does.
type Mark uint64

// NewMark makes a mark that no other process has.
func NewMark() Mark { return Mark(1<<62 | rand.Uint64()>>2) }

// KillStrays ends the processes that have the mark, and waits, for a bounded time, until they are gone.
func (m Mark) KillStrays() {
	killAll(time.Now().Add(killLimit), func() []int {
		return slices.DeleteFunc(allPIDs(), func(pid int) bool { return !m.isOn(pid) || !isStray(pid) })
	})
}

// isStray rules out zombies, and diaglab's own group, which no marked command is ever in.
func isStray(pid int) bool {
	_, alive := inspect(pid)
	group, err := syscall.Getpgid(pid)
	return alive && err == nil && group != syscall.Getpgrp()
}

// variable is the mark as an entry of the environment.
func (m Mark) variable() string { return fmt.Sprintf("DIAGLAB_MARK=%x", uint64(m)) }

// startWithVariable serves on any system, but a daemon that clears its environment loses the mark.
func (m Mark) startWithVariable(cmd *exec.Cmd) error {
	if m != 0 {
		cmd.Env = append(cmd.Env, m.variable())
	}
	return cmd.Start()
}

func (m Mark) inEnvironmentOf(pid int) bool {
	env, _ := (&process.Process{Pid: int32(pid)}).Environ() // another user's cannot be read
	return slices.Contains(env, m.variable())
}
