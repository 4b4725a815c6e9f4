package observe

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// lsof stands in for gopsutil's OpenFiles, which macOS lacks, and names
// sockets and pipes as Linux does.
func lsof(ctx context.Context, pid int32) ([]process.OpenFilesStat, error) {
	out, err := exec.CommandContext(ctx, "lsof", "-nPw", "-F", "ftdn", "-p", fmt.Sprint(pid)).Output()
	if err != nil {
		return nil, fmt.Errorf("lsof: %w", err)
	}
	var files []process.OpenFilesStat
	for _, record := range strings.Split(string(out), "\nf")[1:] {
		fields := map[byte]string{}
		for field := range strings.SplitSeq("f"+record, "\n") {
			if field != "" {
				fields[field[0]] = field[1:]
			}
		}
		fd, err := strconv.ParseUint(fields['f'], 10, 32)
		if err != nil {
			continue // cwd, txt and the like are no descriptors
		}
		name := fields['n']
		switch fields['t'] {
		case "IPv4", "IPv6", "unix", "sock":
			name = "socket:[" + fields['d'] + "]"
		case "PIPE", "FIFO":
			name = "pipe:[" + fields['d'] + "]"
		}
		files = append(files, process.OpenFilesStat{Fd: fd, Path: name})
	}
	return files, nil
}
