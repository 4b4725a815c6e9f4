package harness

import "golang.org/x/sys/unix"

// forbidCore cannot change another process's limit here, so it reports whether the inherited one allows no core file.
func forbidCore(int) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_CORE, &limit) == nil && limit.Cur == 0
}
