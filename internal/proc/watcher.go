package proc

import (
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// watcherScript waits for its input to close, which happens only when diaglab dies, and then kills
// the pids of the last line it read, their descendants and groups, and its own group.
// $1 is the number of a signal to try first, or 0.
const watcherScript = `trap '' HUP INT QUIT TERM USR1 USR2 TSTP TTIN TTOU
while read -r line; do pids=$line; done
walk() {
	for p; do
		case "$all " in *" $p "*) continue; esac
		all="$all $p"
		walk $(cat /proc/$p/task/*/children || pgrep -P $p)
	done
}
running() { kill -0 $1 && ! grep -q '^State:.Z' /proc/$1/status; }
walk $pids
first=${pids%% *} n=0
if [ $1 != 0 ] && kill -$1 $first; then
	kill -s CONT $first
	while [ $((n += 1)) -le 40 ] && running $first; do sleep 0.05; done
fi
for p in $all; do kill -s KILL -- -$p $p; done
kill -s KILL 0`

// A watcher is a shell that leads a process group from before the child joins it until after the child is
// gone. So there is no instant at which the child is unwatched, or the group's id could be someone else's.
type watcher struct {
	cmd  *exec.Cmd
	pipe io.Writer
}

func startWatcher(stop syscall.Signal) (*watcher, error) {
	cmd := exec.Command("/bin/sh", "-c", `eval "$script"`, "diaglab-watcher", strconv.Itoa(int(stop)))
	cmd.Dir = "/"
	// The script travels in the environment to keep ps readable.
	cmd.Env = []string{"script=" + watcherScript, "PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := Mark(0).start(cmd); err != nil {
		return nil, fmt.Errorf("watcher: %w", err)
	}
	return &watcher{cmd: cmd, pipe: pipe}, nil
}

func (w *watcher) group() int { return w.cmd.Process.Pid }

// watch replaces the list of processes to kill, for those that leave the group.
func (w *watcher) watch(pids []int) {
	// The write fails only when the group, watcher included, has been killed.
	_, _ = fmt.Fprintln(w.pipe, strings.Trim(fmt.Sprint(pids), "[]"))
}

// release kills the group, watcher included.
func (w *watcher) release() {
	_ = syscall.Kill(-w.group(), syscall.SIGKILL)
	_ = w.cmd.Wait()
}
