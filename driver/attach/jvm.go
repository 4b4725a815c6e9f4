package attach

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// ErrNoJVM is the error for a process that is not known to take HotSpot's attach handshake. It has not been signalled.
var ErrNoJVM = errors.New("it is no JVM that allows attaching")

const maxDumpBytes = 256 << 20

// hotSpot is a JVM whose attach listener is running.
type hotSpot struct {
	pid, uid, gid int
	// tmp is the JVM's /tmp, which may be a container's.
	tmp *os.Root
	// socket refers to the listener's socket, and still does once that has lost its name.
	socket     *os.File
	socketName string

	mu    sync.Mutex
	names aliases
}

// findJVM shakes hands at once, so that the listener's thread and descriptor are there before anything is counted.
func findJVM(s Service) Source {
	vm, err := attachTo(s.PIDs())
	if err != nil {
		return nil
	}
	// A JVM that is killed would leave the socket behind.
	_ = vm.tmp.Remove(vm.socketName)
	return vm.dump
}

// JVM attaches to the JVM among some processes that are not diaglab's own, as jcmd does.
func JVM(pids []int) (Source, error) {
	vm, err := attachTo(pids)
	if err != nil {
		return nil, err
	}
	return vm.dump, nil
}

// attachTo prefers a JVM that listens, since a build tool that starts a service is a JVM too.
func attachTo(pids []int) (*hotSpot, error) {
	pids = slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return !takesHandshake(pid) })
	if len(pids) == 0 {
		return nil, ErrNoJVM
	}
	if len(pids) > 1 {
		pids = pids[max(0, slices.IndexFunc(pids, listens)):]
	}
	return shakeHands(pids[0])
}

func listens(pid int) bool {
	sockets, _ := psnet.ConnectionsPid("tcp", int32(pid))
	return slices.ContainsFunc(sockets, func(c psnet.ConnectionStat) bool { return c.Status == "LISTEN" })
}

// dump does not ask who holds the locks of java.util.concurrent: for that the JVM would stand still while it walks its whole heap.
func (vm *hotSpot) dump(ctx context.Context) ([]byte, error) {
	text, err := vm.ask(ctx, "threaddump", "")
	if err != nil {
		return nil, err
	}
	if mayHaveVirtualThreads(text) {
		if all, err := vm.dumpToFile(ctx); err == nil && bytes.Contains(all, []byte(`" virtual`)) {
			text = all
		}
	}
	vm.mu.Lock()
	defer vm.mu.Unlock()
	return vm.names.publicDump(text), ctx.Err()
}

// mayHaveVirtualThreads looks for the threads that serve them, since the usual dump leaves them out.
func mayHaveVirtualThreads(dump []byte) bool {
	return slices.ContainsFunc([]string{"\n\"VirtualThread-un", "jdk.internal.vm.Continuation.run", "sun.nio.ch.Poller."}, func(sign string) bool {
		return bytes.Contains(dump, []byte(sign))
	})
}

// dumpToFile takes the one form that has virtual threads. The JVM gives it only as a file.
func (vm *hotSpot) dumpToFile(ctx context.Context) ([]byte, error) {
	folder := "diaglab-" + rand.Text()
	if err := vm.tmp.Mkdir(folder, 0o700); err != nil {
		return nil, err
	}
	defer vm.tmp.RemoveAll(folder)            //nolint:errcheck // nothing more can be done
	_ = vm.tmp.Lchown(folder, vm.uid, vm.gid) // Only root can, and only root needs to.
	if _, err := vm.ask(ctx, "jcmd", "Thread.dump_to_file /tmp/"+folder+"/threads"); err != nil {
		return nil, err
	}
	file, err := vm.tmp.Open(folder + "/threads")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxDumpBytes))
}

// ask speaks version 1 of the protocol: a command and three arguments, answered by a status and the output.
func (vm *hotSpot) ask(ctx context.Context, command, argument string) ([]byte, error) {
	conn, err := vm.dial(ctx)
	if err != nil {
		return nil, errors.Join(ctx.Err(), errors.New("the JVM no longer takes requests for its threads"))
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	reply, err := exchange(conn, "1\x00"+command+"\x00"+argument+"\x00\x00\x00")
	output, ok := bytes.CutPrefix(reply, []byte("0\n"))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil || !ok:
		return nil, fmt.Errorf("the JVM did not carry out %s", command)
	}
	return output, nil
}

func exchange(conn net.Conn, request string) ([]byte, error) {
	if _, err := io.WriteString(conn, request); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(conn, maxDumpBytes))
}
