// Package proc runs child processes that cannot outlive diaglab, however it ends.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	stopGrace = 2 * time.Second // between Command.StopSignal and SIGKILL
	killLimit = 5 * time.Second // a process stuck in the kernel survives even SIGKILL
)

// Command says how to start a process.
type Command struct {
	// Args[0] is found on diaglab's PATH or, if it has a slash, resolved against Dir.
	Args []string
	Dir  string
	// Env is the whole environment; nothing is inherited.
	Env []string
	// Stdin is sent over a pipe, which is then closed. Nil means /dev/null.
	Stdin []byte
	// Output is the file that stdout and stderr are appended to. Empty discards them.
	Output string
	// Stdout, if set, is a file that takes stdout in Output's place.
	Stdout string
	// Mark, if set, lets KillStrays find the daemons that the command leaves.
	Mark Mark
	// Credential, if set, is the user to run as.
	Credential *syscall.Credential
	// StopSignal, if set, gives the started process two seconds to clean up before it is killed.
	StopSignal syscall.Signal
}

// Exit is how and when a process ended.
type Exit struct {
	Code   int    // -1 after a signal
	Signal string // such as "SIGKILL", or empty
	At     time.Time
}

func (e Exit) String() string {
	if e.Signal != "" {
		return "killed by " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Process is a started command with all its descendants. Its methods are safe for concurrent use.
// Kill must be called even if the process ends by itself.
type Process struct {
	cmd        *exec.Cmd
	stopSignal syscall.Signal
	watcher    *watcher
	stdin      *os.File
	done       chan struct{}
	exit       Exit
	kill       sync.Once

	mu       sync.Mutex
	known    []entry // the tree when last seen
	released bool    // the group's id may now be someone else's
}

// Start starts c in a process group of its own.
func Start(c Command) (*Process, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("start: the command is empty")
	}
	w, err := startWatcher(c.StopSignal)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Args[0], err)
	}
	p := &Process{stopSignal: c.StopSignal, watcher: w, done: make(chan struct{})}
	if err := p.start(c); err != nil {
		w.release()
		return nil, fmt.Errorf("start %s: %w", c.Args[0], withoutCommandName(err))
	}
	if e, ok := inspect(p.PID()); ok {
		p.remember([]entry{e})
	}
	go p.reap()
	return p, nil
}

func (p *Process) start(c Command) error {
	if _, err := os.Stat(cmp.Or(c.Dir, "/")); err != nil {
		return err // exec would blame the program
	}
	output, err := appendTo(c.Output)
	if err != nil {
		return err
	}
	defer output.Close()
	stdout, err := appendTo(cmp.Or(c.Stdout, c.Output))
	if err != nil {
		return err
	}
	defer stdout.Close()

	p.cmd = exec.Command(c.Args[0], c.Args[1:]...)
	p.cmd.Dir = c.Dir
	p.cmd.Env = append([]string{}, c.Env...)
	p.cmd.Stdout, p.cmd.Stderr = stdout, output
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.watcher.group(), Credential: c.Credential}
	if c.Stdin != nil {
		// With exec's own pipe, Wait would last as long as an orphan left it unread.
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		defer r.Close()
		p.cmd.Stdin, p.stdin = r, w
		go func() {
			_, _ = w.Write(c.Stdin) // a child need not read its input
			w.Close()
		}()
	}
	return c.Mark.start(p.cmd)
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(cmp.Or(path, os.DevNull), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func withoutCommandName(err error) error {
	if e, ok := errors.AsType[*exec.Error](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Op == "fork/exec" {
		return e.Err
	}
	return err
}

func (p *Process) reap() {
	_ = p.cmd.Wait() // the outcome is in ProcessState
	p.exit = Exit{Code: p.cmd.ProcessState.ExitCode(), At: time.Now()}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		p.exit.Signal = cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	}
	close(p.done)
	p.Tree() // so that the watcher forgets a pid that may be given out again
}

// Run starts c, waits for it or for ctx, and kills whatever is left of it.
func Run(ctx context.Context, c Command) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	p, err := Start(c)
	if err != nil {
		return err
	}
	defer p.Kill()
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", c.Args[0], context.Cause(ctx))
	case <-p.done:
	}
	if p.exit.Code != 0 {
		return fmt.Errorf("%s: %s", c.Args[0], p.exit)
	}
	return nil
}

// PID is the id of the started process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the started process has been reaped. Its descendants may live on.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit tells how the started process ended. It is the zero Exit until Done is closed.
func (p *Process) Exit() Exit {
	select {
	case <-p.done:
		return p.exit
	default:
		return Exit{}
	}
}

// Signal signals the started process alone. Once that has ended, the error is os.ErrProcessDone.
func (p *Process) Signal(sig syscall.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill ends the whole tree and waits, for a bounded time, until it is gone. It may be called again.
func (p *Process) Kill() {
	p.kill.Do(func() {
		if p.stopSignal != 0 {
			p.Tree() // note the children while they still have their parent
			_ = p.Signal(p.stopSignal)
			_ = p.Signal(syscall.SIGCONT)
			p.awaitExit(time.Now().Add(stopGrace))
		}
		deadline := time.Now().Add(killLimit)
		p.killTree(deadline)
		p.awaitExit(deadline)
		if p.stdin != nil {
			p.stdin.Close()
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.released = true
		p.watcher.release()
	})
}

func (p *Process) killTree(deadline time.Time) {
	signalled := false
	killAll(deadline, func() []int {
		// Reading the tree is dear, and it is not empty before the started process has ended.
		if signalled {
			p.awaitExit(time.Now().Add(20 * time.Millisecond))
		}
		signalled = true
		pids := p.Tree()
		if len(pids) > 0 {
			// A signal to the group also reaches a child that is being forked.
			pids = append(pids, -p.watcher.group())
		}
		return pids
	})
}

// killAll kills what list gives until it gives nothing.
func killAll(deadline time.Time, list func() []int) {
	for pause := 200 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		pids := list()
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
		time.Sleep(pause)
	}
}

func (p *Process) awaitExit(deadline time.Time) {
	select {
	case <-p.done:
	case <-time.After(time.Until(deadline)):
	}
}
