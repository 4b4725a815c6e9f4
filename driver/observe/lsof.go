package observe

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
)

// hasProc is false on macOS, where gopsutil lacks the calls that list a
// process's descriptors and connections, and lsof stands in for both.
var hasProc = runtime.GOOS == "linux"

// listing is what a process has open, named as Linux names it.
type listing struct {
	files       []process.OpenFilesStat
	connections []psnet.ConnectionStat
}

func lsof(ctx context.Context, pid int32) (listing, error) {
	program, err := exec.LookPath("lsof")
	if err != nil {
		program = "/usr/sbin/lsof" // macOS keeps it where a short PATH does not reach
	}
	out, err := exec.CommandContext(ctx, program, "-nPw", "-Ts", "-F", "ftdnPT", "-p", fmt.Sprint(pid)).Output()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return listing{}, ctx.Err()
	case errors.As(err, &exit) && len(out)+len(exit.Stderr) == 0:
		return listing{}, unseen(pid)
	case err != nil:
		return listing{}, fmt.Errorf("lsof: %w", err)
	}
	return parseLsof(string(out)), nil
}

func unseen(pid int32) error {
	return fmt.Errorf("process %d has ended, or belongs to another user", pid)
}

var linuxStates = strings.NewReplacer("FIN_WAIT_", "FIN_WAIT", "SYN_RCVD", "SYN_RECV", "CLOSED", "CLOSE")

func parseLsof(out string) listing {
	var l listing
	for _, record := range strings.Split(out, "\nf")[1:] {
		fields := map[byte]string{}
		for field := range strings.SplitSeq("f"+record, "\n") {
			if field != "" && (field[0] != 'T' || strings.HasPrefix(field, "TST=")) {
				fields[field[0]] = field[1:]
			}
		}
		fd, err := strconv.ParseUint(fields['f'], 10, 32)
		if err != nil {
			continue // cwd, txt and the like are no descriptors
		}
		name := fields['n']
		if state, ok := strings.CutPrefix(fields['T'], "ST="); ok && fields['P'] == "TCP" {
			local, remote, _ := strings.Cut(name, "->")
			l.connections = append(l.connections, psnet.ConnectionStat{Status: linuxStates.Replace(state), Laddr: portIn(local), Raddr: portIn(remote)})
		}
		switch fields['t'] {
		case "IPv4", "IPv6", "unix", "sock":
			name = "socket:[" + fields['d'] + "]"
		case "PIPE", "FIFO":
			name = "pipe:[" + fields['d'] + "]"
		}
		l.files = append(l.files, process.OpenFilesStat{Fd: fd, Path: name})
	}
	return l
}

func portIn(address string) psnet.Addr {
	port, _ := strconv.ParseUint(address[strings.LastIndexByte(address, ':')+1:], 10, 16) // "*" and "" are port 0
	return psnet.Addr{Port: uint32(port)}
}
