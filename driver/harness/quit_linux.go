package harness

import "golang.org/x/sys/unix"

// forbidCore keeps a process from leaving a core file, as it would under GOTRACEBACK=crash.
// A limit of one byte also stops a core that goes to a pipe, which a limit of none does not.
func forbidCore(pid int) bool {
	return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil) == nil || unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) == nil
}
