package observe

import (
	"bufio"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/evidence"
)

// ListensOn reports whether the tree itself listens on all the ports.
func (t Tree) ListensOn(ctx context.Context, ports ...int) (bool, error) {
	covers := func(owned []int) bool {
		return !slices.ContainsFunc(ports, func(port int) bool { return !slices.Contains(owned, port) })
	}
	if hasProc {
		open, _ := t.Descriptors(ctx, "") // the slower way below reports what is wrong
		var owned []int
		for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
			if owned = append(owned, leadingListeners(table, open)...); covers(owned) {
				return true, nil
			}
		}
	}
	all, err := t.connections(ctx)
	return covers(listeners(all)), err
}

// leadingListeners gives the ports on which the open sockets listen. Linux puts
// listeners first in its table, and reading the rest, as gopsutil does, takes
// from 6 ms to over 40 ms on a busy machine.
func leadingListeners(table string, open *evidence.Descriptors) []int {
	const local, state, inode, listening = 1, 3, 9, "0A"
	file, err := os.Open(table)
	if err != nil {
		return nil
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 256), 256) // the kernel walks its table only as far as is asked for
	lines.Scan()                         // the heading
	var ports []int
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			break
		}
		_, hex, _ := strings.Cut(fields[local], ":")
		port, err := strconv.ParseUint(hex, 16, 16)
		if err == nil && slices.ContainsFunc(open.List, func(d evidence.Descriptor) bool { return d.Name == "socket:["+fields[inode]+"]" }) {
			ports = append(ports, int(port))
		}
	}
	return ports
}
