package attach

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/diaglab/diaglab/internal/proc"
)

var (
	//go:embed preload.py
	pythonPreload []byte
	//go:embed preload.cjs
	nodePreload []byte
)

// The scripts find all of these beside themselves. Each process that has loaded one listens at PID.python or PID.node.
const (
	// serviceLink leads to the folder that paths are made relative to.
	serviceLink = "service"
	// servingFile tells programs that start later that they are only the service's helpers.
	servingFile = "serving"
)

// maxSocketPath is the limit of macOS. On Linux a socket is reached through a descriptor of its folder, however long the path.
const maxSocketPath = 103

// processRule parts the processes of a dump, as in py-spy's.
var processRule = "\n" + strings.Repeat("-", 80) + "\n"

func preloadFolder(folder string) string { return filepath.Join(folder, "p") }

// preloads writes the scripts, and puts them ahead of what the environment already loads.
func preloads(folder string, env []string) ([]string, error) {
	folder = preloadFolder(folder)
	if runtime.GOOS != "linux" && len(folder+"/99999.python") > maxSocketPath || strings.ContainsAny(folder, `:"\`) {
		return nil, nil
	}
	python, node := filepath.Join(folder, "python"), filepath.Join(folder, "preload.cjs")
	err := errors.Join(os.MkdirAll(python, 0o700), os.WriteFile(filepath.Join(python, "sitecustomize.py"), pythonPreload, 0o600), os.WriteFile(node, nodePreload, 0o600))
	return []string{prepend(env, "PYTHONPATH", python, ":"), prepend(env, "NODE_OPTIONS", `--require "`+node+`"`, " ")}, err
}

func prepend(env []string, name, value, separator string) string {
	for _, entry := range slices.Backward(env) {
		if old, ok := strings.CutPrefix(entry, name+"="); ok {
			return strings.TrimSuffix(name+"="+value+separator+old, separator)
		}
	}
	return name + "=" + value
}

// preloaded is a service whose listening processes have all loaded the same script.
type preloaded struct {
	folder, language string
	// listeners leaves out launchers. Workers are these, or their descendants.
	listeners []int
}

func findPreloaded(s Service) Source {
	folder := preloadFolder(s.Folder)
	dir, err := filepath.Abs(s.Dir)
	if errors.Join(err, os.Symlink(dir, filepath.Join(folder, serviceLink)), os.WriteFile(filepath.Join(folder, servingFile), nil, 0o600)) != nil {
		return nil
	}
	for _, language := range []string{"python", "node"} {
		p, pids := preloaded{folder: folder, language: language}, s.PIDs()
		if !slices.ContainsFunc(pids, p.loaded) {
			continue
		}
		p.listeners = slices.DeleteFunc(pids, func(pid int) bool { return !listens(pid) })
		if len(p.listeners) > 0 && !slices.ContainsFunc(p.listeners, func(pid int) bool { return !p.loaded(pid) }) {
			return p.dump
		}
	}
	return nil
}

func (p preloaded) socket(pid int) string { return fmt.Sprintf("%s/%d.%s", p.folder, pid, p.language) }

// loaded connects to nothing, since that would start Node's worker thread.
func (p preloaded) loaded(pid int) bool {
	_, err := os.Stat(p.socket(pid))
	return err == nil
}

// dump asks all the processes at once.
func (p preloaded) dump(ctx context.Context) ([]byte, error) {
	if runtime.GOOS == "linux" {
		folder, err := os.Open(p.folder)
		if err != nil {
			return nil, ErrNoAnswer
		}
		defer folder.Close()
		p.folder = fmt.Sprintf("/proc/self/fd/%d", folder.Fd())
	}
	var pids []int
	for _, pid := range p.listeners {
		pids = append(pids, proc.Descendants(pid)...)
	}
	slices.Sort(pids)
	pids = slices.Compact(pids)
	texts, errs := make([][]byte, len(pids)), make([]error, len(pids))
	var asked sync.WaitGroup
	for i, pid := range pids {
		asked.Go(func() { texts[i], errs[i] = ask(ctx, p.socket(pid)) })
	}
	asked.Wait()
	texts = slices.DeleteFunc(texts, func(text []byte) bool { return len(text) == 0 })
	if errors.Join(errs...) != nil || len(texts) == 0 {
		return nil, ErrNoAnswer // The errors name the socket's path.
	}
	return bytes.Join(texts, []byte(processRule)), nil
}

// ErrNoAnswer is what a request for stacks gets from a service that hangs.
var ErrNoAnswer = errors.New("the service does not answer the request for them")

// ask returns no text for a process that has no preload or has ended. An empty answer means to ask again.
func ask(ctx context.Context, socket string) ([]byte, error) {
	const tries = 3
	for range tries {
		conn, err := (&net.Dialer{}).DialContext(ctx, "unix", socket)
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		text, err := io.ReadAll(io.LimitReader(conn, maxDumpBytes))
		stop()
		if _ = conn.Close(); len(text) > 0 {
			return text, err
		}
	}
	return nil, ErrNoAnswer
}
