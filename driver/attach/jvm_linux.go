package attach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diaglab/diaglab/internal/lazy"
)

func procFile(pid int, name string) []byte {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // What cannot be read proves nothing.
	return text
}

// statusOf returns the words of one line of a process's status.
func statusOf(pid int, key string) []string {
	_, rest, _ := bytes.Cut(procFile(pid, "status"), []byte("\n"+key+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return strings.Fields(string(line))
}

const handshakeTimeout = 5 * time.Second

var (
	// countersFile is where HotSpot publishes its counters. Among them is a row of flags, of which the first says that it allows attaching.
	countersFile = lazy.Regexp(`(?m) /(\S*/hsperfdata_[^/\n]+/\d+)$`)
	allowsAttach = lazy.Regexp(`sun\.rt\.jvmCapabilities\x00+1`)
	// hidesOptions matches what forbids attaching, and the files of options that could.
	hidesOptions = lazy.Regexp(`\+DisableAttachMechanism|-XX:(Flags|VMOptionsFile)=|(^|[\x00= "'])@`)
)

// takesHandshake reports a HotSpot JVM that answers SIGQUIT by starting its attach listener.
// Any other process might die of the signal, or print a dump in its log.
func takesHandshake(pid int) bool {
	maps := procFile(pid, "maps")
	if !bytes.Contains(maps, []byte("/libjvm.so")) || bytes.Contains(maps, []byte("/libj9vm")) {
		return false
	}
	caught, _ := strconv.ParseUint(strings.Join(statusOf(pid, "SigCgt"), ""), 16, 64)
	// One that is stopped would get the signal too late to take it for a handshake.
	if state := strings.Join(statusOf(pid, "State"), ""); caught&(1<<(syscall.SIGQUIT-1)) == 0 || strings.Contains(state, "stop") {
		return false
	}
	// Under -Xrs a handler for the signal is not the JVM's.
	options := slices.Concat(procFile(pid, "cmdline"), procFile(pid, "environ"))
	if bytes.Contains(options, []byte("-Xrs")) || bytes.Contains(options, []byte("+ReduceSignalUsage")) {
		return false
	}
	if found := countersFile().FindSubmatch(maps); found != nil {
		return allowsAttach().Match(procFile(pid, "root/"+string(found[1])))
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/comm", pid))
	return !hidesOptions().Match(options) && slices.ContainsFunc(threads, func(file string) bool {
		name, _ := os.ReadFile(file)
		return string(name) == "Signal Dispatch\n"
	})
}

// shakeHands cannot be cancelled, since a JVM that no longer finds the file for its signal prints a dump.
func shakeHands(pid int) (*hotSpot, error) {
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
	defer cancel()
	// The handle is taken first, so that the signal cannot reach another process with the same number.
	process, err := os.FindProcess(pid)
	if err != nil || !takesHandshake(pid) {
		return nil, ErrNoJVM
	}
	defer process.Release() //nolint:errcheck // it cannot fail here
	vm, ownPID, err := locate(pid)
	if err != nil {
		return nil, err
	}
	if vm.open(ctx) {
		return vm, nil
	}
	// The JVM takes the signal for a handshake if it finds this file, and otherwise prints a dump.
	trigger := ".attach_pid" + ownPID
	file, err := vm.tmp.OpenFile(trigger, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot ask the JVM to listen: %w", err)
	}
	defer vm.tmp.Remove(trigger) //nolint:errcheck // nothing more can be done
	if err := errors.Join(file.Chown(vm.uid, -1), file.Close()); err != nil {
		return nil, fmt.Errorf("cannot ask the JVM to listen: %w", err)
	}
	if err := process.Signal(syscall.SIGQUIT); err != nil {
		return nil, err
	}
	for pause := time.Millisecond; !vm.open(ctx); pause = min(2*pause, 5*time.Millisecond) {
		if time.Sleep(pause); ctx.Err() != nil || process.Signal(syscall.Signal(0)) != nil {
			return nil, errors.New("the JVM did not answer the request to attach")
		}
	}
	return vm, nil
}

// locate also returns the number by which the JVM knows itself, which in a container is another.
func locate(pid int) (vm *hotSpot, ownPID string, err error) {
	const effective = 1
	vm, ownPID = &hotSpot{pid: pid}, strconv.Itoa(pid)
	if nested := statusOf(pid, "NSpid"); len(nested) > 0 {
		ownPID = nested[len(nested)-1]
	}
	users, groups := statusOf(pid, "Uid"), statusOf(pid, "Gid")
	root, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root", pid))
	if err != nil || len(users) <= effective || len(groups) <= effective {
		return nil, "", ErrNoJVM
	}
	defer root.Close()
	vm.uid, _ = strconv.Atoi(users[effective])
	vm.gid, _ = strconv.Atoi(groups[effective])
	vm.socketName = ".java_pid" + ownPID
	vm.tmp, err = root.OpenRoot("tmp")
	return vm, ownPID, err
}

// open reports whether the listener is there. A socket may be one that an earlier process left.
func (vm *hotSpot) open(ctx context.Context) bool {
	var err error
	if vm.socket, err = vm.tmp.OpenFile(vm.socketName, unix.O_PATH, 0); err != nil {
		return false
	}
	conn, err := vm.dial(ctx)
	if err != nil {
		vm.socket.Close()
		return false
	}
	return conn.Close() == nil
}

func (vm *hotSpot) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d", vm.socket.Fd()))
	if err != nil {
		return nil, err
	}
	var peer *unix.Ucred
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	if peer == nil || int(peer.Pid) != vm.pid {
		conn.Close()
		return nil, errors.New("the socket is another process's")
	}
	return conn, nil
}
