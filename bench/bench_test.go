// Package bench_test times every command as a user runs it: the built binary,
// from start to exit, on a small input and on one ten times as large.
//
//	go test ./bench -bench . -benchtime 5x
package bench_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/diaglab/diaglab/internal/scratch"
)

// work holds the binaries and the inputs.
var work *scratch.Dir

func TestMain(m *testing.M) {
	var err error
	if work, err = scratch.New(); err != nil {
		panic(err)
	}
	defer work.Close()
	m.Run()
}

func install(pkg string) (string, error) {
	cmd := exec.Command("go", "install", pkg)
	cmd.Env = append(os.Environ(), "GOBIN="+work.Path)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	name, _, _ := strings.Cut(filepath.Base(pkg), "@")
	return filepath.Join(work.Path, name), nil
}

var binary = sync.OnceValues(func() (string, error) { return install("../cmd/diaglab") })

// command is diaglab in a folder of its own, with its state there too.
func command(b *testing.B, dir string, args ...string) *exec.Cmd {
	b.Helper()
	path, err := binary()
	if err != nil {
		b.Fatal(err)
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+dir)
	return cmd
}

// result is one finished command.
type result struct {
	stdout []byte
	took   time.Duration
	// megabytes is the peak memory of its largest process, children included.
	megabytes float64
}

// run accepts the statuses of a finished check, 0 and 1.
func run(b *testing.B, cmd *exec.Cmd) result {
	b.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1 || cmd.Args[1] != "check") {
		b.Fatalf("%v: %v\n%s%s", cmd.Args, err, &stdout, &stderr)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	return result{stdout.Bytes(), time.Since(began), peak / 1e6}
}

// measure times a command after one run that warms the caches.
func measure(b *testing.B, next func() *exec.Cmd) {
	b.Helper()
	peak := run(b, next()).megabytes
	for b.Loop() {
		peak = max(peak, run(b, next()).megabytes)
	}
	b.ReportMetric(peak, "peak-MB")
	reportMillis(b)
}

func reportMillis(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
}

// each measures command lines, whose words are parted by spaces.
func each(b *testing.B, dir string, lines ...string) {
	b.Helper()
	for _, line := range lines {
		b.Run(line, func(b *testing.B) {
			measure(b, func() *exec.Cmd { return command(b, dir, strings.Fields(line)...) })
		})
	}
}
