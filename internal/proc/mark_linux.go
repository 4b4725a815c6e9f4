package proc

import (
	"os/exec"
	"sync"

	"golang.org/x/sys/unix"
)

// starting keeps one command's mark from another that starts at the same time.
var starting sync.Mutex

// On Linux the mark is the limit on file locks, which the kernel passes on but does not enforce. Unlike
// a variable it survives a cleared or overwritten environment, and one system call reads it.
// A child can only inherit its limits, so diaglab has the mark itself for the moment of the start.
func (m Mark) start(cmd *exec.Cmd) error {
	own := locksLimit()
	if own.Max != unix.RLIM_INFINITY {
		return m.startWithVariable(cmd)
	}
	starting.Lock()
	defer starting.Unlock()
	if m != 0 {
		// A sandbox may refuse, and an unmarked command is better than none.
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: own.Max})
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	return cmd.Start()
}

func (m Mark) isOn(pid int) bool {
	if locksLimit().Max != unix.RLIM_INFINITY {
		return m.inEnvironmentOf(pid)
	}
	var limit unix.Rlimit
	return m != 0 && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == uint64(m)
}

// locksLimit is diaglab's own. A hard limit leaves no room for a mark.
var locksLimit = sync.OnceValue(func() (limit unix.Rlimit) {
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) // zero, too, leaves no room
	return limit
})
