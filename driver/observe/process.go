package observe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/diaglab/diaglab/evidence"
)

// ErrGone is returned for a process tree with nothing left in it.
var ErrGone = errors.New("the process is gone")

// Tree is the process ids of a service.
type Tree []int

// each visits the processes. A descendant may end meanwhile; the first may not.
func (t Tree) each(visit func(*process.Process) error) error {
	if len(t) == 0 {
		return ErrGone
	}
	for i, pid := range t {
		if err := visit(&process.Process{Pid: int32(pid)}); err != nil && i == 0 {
			return err
		}
	}
	return nil
}

// Descriptors lists what the tree has open. Files under tmp are named from "$TMPDIR".
func (t Tree) Descriptors(ctx context.Context, tmp string) (*evidence.Descriptors, error) {
	open := &evidence.Descriptors{List: []evidence.Descriptor{}}
	err := t.each(func(p *process.Process) error {
		files, err := openFiles(ctx, p)
		slices.SortFunc(files, func(a, b process.OpenFilesStat) int { return int(a.Fd) - int(b.Fd) })
		for _, f := range files {
			open.List = append(open.List, describe(f, tmp))
		}
		return err
	})
	return open, err
}

func openFiles(ctx context.Context, p *process.Process) ([]process.OpenFilesStat, error) {
	if hasProc {
		return p.OpenFilesWithContext(ctx)
	}
	open, err := lsof(ctx, p.Pid)
	return open.files, err
}

func describe(f process.OpenFilesStat, tmp string) evidence.Descriptor {
	d := evidence.Descriptor{FD: int(f.Fd), Kind: evidence.OtherDescriptor, Name: f.Path}
	inTmp, temporary := strings.CutPrefix(f.Path, tmp+"/")
	switch {
	case strings.HasPrefix(f.Path, "socket:"):
		d.Kind = evidence.SocketDescriptor
	case strings.HasPrefix(f.Path, "pipe:"):
		d.Kind = evidence.PipeDescriptor
	case temporary && tmp != "":
		d.Kind, d.Name = evidence.FileDescriptor, "$TMPDIR/"+inTmp
	case strings.HasPrefix(f.Path, "/sys/fs/cgroup/"): // the Go runtime's own
		d.Name = "cgroup:" + filepath.Base(f.Path)
	case strings.HasPrefix(f.Path, "/"):
		d.Kind, d.Name = evidence.FileDescriptor, shortenPath(f.Path)
	}
	return d
}

// CPU sums the processor time of the tree.
func (t Tree) CPU(ctx context.Context) (*evidence.CPU, error) {
	var seconds float64
	err := t.each(func(p *process.Process) error {
		times, err := p.TimesWithContext(ctx)
		if err != nil {
			return err
		}
		// macOS counts nanoseconds, and there gopsutil answers a refusal with zero.
		if !hasProc && times.User+times.System == 0 {
			return unseen(p.Pid)
		}
		seconds += times.User + times.System
		return nil
	})
	return &evidence.CPU{Used: evidence.Millis(math.Round(seconds * 1000)), Cores: runtime.GOMAXPROCS(0)}, err
}

// Sockets lists the tree's TCP sockets. peers names the remote ports that the caller knows.
func (t Tree) Sockets(ctx context.Context, peers map[int]string) (*evidence.Sockets, error) {
	all, err := t.connections(ctx)
	sockets := &evidence.Sockets{List: []evidence.Socket{}}
	listening := listeners(all)
	for _, c := range all {
		s := evidence.Socket{State: c.Status, LocalPort: int(c.Laddr.Port), RemotePort: int(c.Raddr.Port), Peer: peers[int(c.Raddr.Port)]}
		if s.RemotePort != 0 && slices.Contains(listening, s.LocalPort) {
			s.Peer = "client"
		}
		sockets.List = append(sockets.List, s)
	}
	return sockets, err
}

func (t Tree) connections(ctx context.Context) ([]psnet.ConnectionStat, error) {
	var all []psnet.ConnectionStat
	err := t.each(func(p *process.Process) error {
		list, err := tcpConnections(ctx, p)
		all = append(all, list...)
		return err
	})
	return all, err
}

func tcpConnections(ctx context.Context, p *process.Process) ([]psnet.ConnectionStat, error) {
	if hasProc {
		return psnet.ConnectionsPidWithoutUidsWithContext(ctx, "tcp", p.Pid)
	}
	open, err := lsof(ctx, p.Pid)
	return open.connections, err
}

func listeners(all []psnet.ConnectionStat) []int {
	var ports []int
	for _, c := range all {
		if c.Status == "LISTEN" {
			ports = append(ports, int(c.Laddr.Port))
		}
	}
	return ports
}

// Processes names the tree's processes; main is the id of the started one, and port the service's.
func (t Tree) Processes(ctx context.Context, main, port int) *evidence.Processes {
	live := &evidence.Processes{List: []evidence.Process{}}
	for _, pid := range t {
		if name, err := (&process.Process{Pid: int32(pid)}).NameWithContext(ctx); err == nil {
			listens, _ := Tree{pid}.ListensOn(ctx, port) // it may have just ended
			live.List = append(live.List, evidence.Process{PID: pid, Name: name, Main: pid == main, Listens: listens})
		}
	}
	return live
}

const maxTemporaryFiles = 100_000

// TemporaryFiles lists the files under dir, and the folders with nothing in them.
func TemporaryFiles(dir string) (*evidence.Files, error) {
	files := &evidence.Files{Names: []string{}}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil //nolint:nilerr // the service may remove a folder during the walk
		}
		if n := len(files.Names); n > 0 && files.Names[n-1] == filepath.Dir(name)+"/" {
			files.Names = files.Names[:n-1]
		}
		if entry.IsDir() {
			name += "/"
		}
		if files.Names = append(files.Names, name); len(files.Names) > maxTemporaryFiles {
			return fmt.Errorf("more than %d temporary files", maxTemporaryFiles)
		}
		return nil
	})
	return files, err
}
