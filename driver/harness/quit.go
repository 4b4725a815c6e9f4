package harness

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
)

// quitBound is the wait for a dump to begin. A service that catches SIGQUIT costs that much, once.
const quitBound = time.Second

// HasLastStacks reports whether LastStacks is worth trying: the instance is a Go process that gives no stacks
// while it lives, and whose sudden end would leave nothing that keeps the next one from starting.
func (in *Instance) HasLastStacks() bool {
	return in.mayQuit() && !in.hasLastingFiles() && !in.hasLockFile()
}

func (in *Instance) mayQuit() bool {
	return in.harness.Target.StopSignal != syscall.SIGQUIT && !in.harness.catchesQuit && in.goServer() != 0
}

// goServer is 0 unless the instance has such a process. It is first asked while the instance listens.
func (in *Instance) goServer() int {
	h := in.harness
	if in.HasStacks() || h.Err() != nil {
		return 0
	}
	pid, known := h.goServers[in]
	if !known {
		pid, _ = in.tree().GoServer(h.ctx, portOf(in.Address()))
		h.goServers[in] = pid
	}
	if !slices.Contains(in.tree(), pid) {
		return 0
	}
	return pid
}

// hasLockFile looks in the service's folder for what removed_on_exit may have left out.
func (in *Instance) hasLockFile() bool {
	entries, _ := os.ReadDir(cmp.Or(in.harness.Target.Dir, ".")) // an unreadable folder shows none
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if ending := filepath.Ext(entry.Name()); ending != ".pid" && ending != ".lock" && entry.Type()&fs.ModeSocket == 0 {
			return false
		}
		info, err := entry.Info()
		return err == nil && info.ModTime().After(in.began.Add(-time.Second))
	})
}

// LastStacks ends the instance with SIGQUIT, which is no crash, and returns the dump that Go's runtime then writes.
// It returns nil if none came. Unless HasLastStacks holds, it does nothing.
func (in *Instance) LastStacks() *evidence.Observation {
	if in.stopIfDead(); !in.HasLastStacks() {
		return nil
	}
	return in.quitStacks()
}

// quitStacks is LastStacks for an instance that is to be killed in any case.
func (in *Instance) quitStacks() *evidence.Observation {
	h, pid := in.harness, in.goServer()
	if pid == 0 || !in.mayQuit() || !forbidCore(pid) {
		return nil
	}
	o := h.observe(in.Number, "stacks", func(o *evidence.Observation) error {
		text, err := in.quit(pid)
		if err == nil {
			o.Stacks, err = evidence.NewStacks(text)
		}
		return err
	})
	h.catchesQuit = o.Stacks == nil
	return o.If(o.Stacks != nil)
}

// quit takes what the process writes after the signal out of its log.
func (in *Instance) quit(pid int) (dump []byte, err error) {
	h := in.harness
	log, err := os.OpenFile(in.output, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	end, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	in.mayExit.Store(true)
	_ = syscall.Kill(pid, syscall.SIGQUIT) // if it has just died, no dump comes
	var output strings.Builder
	read := func() (gone bool) {
		gone = in.Gone()
		_, _ = io.Copy(&output, io.LimitReader(log, int64(observe.MaxResponseBytes-output.Len()))) // a short read leaves the dump unfinished
		return gone
	}
	whole := false
	if h.Until(quitBound, func() bool { return read() || strings.Contains(output.String(), observe.QuitBanner) }) {
		h.Until(2*observeTimeout, func() bool {
			gone := read()
			dump, whole = observe.QuitDump(output.String(), h.Target.Dir)
			return whole || gone
		})
	}
	in.Kill()
	// Lines from before the signal may have been on their way through a pipe.
	if before, _, begun := strings.Cut(output.String(), observe.QuitBanner); begun {
		end += int64(strings.LastIndexByte(before, '\n') + 1)
	}
	if err := log.Truncate(end); err != nil || !whole {
		return nil, cmp.Or(err, errors.New("SIGQUIT brought no dump"))
	}
	return dump, nil
}
