package postgres

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// ownTemp gives the test an empty TMPDIR.
func ownTemp(t *testing.T) string {
	t.Helper()
	if filepath.Base(cacheDir("")) != "diaglab" {
		ownCache(t) // or the cache would fall back to it
	}
	dir := openDir(t, "with space "+strings.Repeat("long", 40))
	t.Setenv("TMPDIR", dir)
	return dir
}

// sharedMemory returns a function that tells whether the cluster's System V segment exists.
func sharedMemory(t *testing.T, data string) func() bool {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(data, "postmaster.pid"))
	check(t, err)
	id, err := strconv.Atoi(strings.Fields(strings.Split(string(text), "\n")[sharedMemoryLine])[1])
	check(t, err)
	return func() bool {
		_, err := unix.SysvShmCtl(id, unix.IPC_STAT, &unix.SysvShmDesc{})
		return err == nil
	}
}

// keepBusy runs a statement during which a backend does not notice that its parent has died.
func keepBusy(t *testing.T, url string) {
	t.Helper()
	dial(t, url).PgConn().Exec(context.Background(),
		"set statement_timeout = '60s'; do $$ begin perform pg_advisory_lock(1); loop end loop; end $$")
	observer := dial(t, url)
	proctest.Eventually(t, "the statement runs", func() bool {
		return ask[bool](t, observer, "select exists (select from pg_locks where locktype = 'advisory')")
	})
}

func TestPrivateClusterIsPrivate(t *testing.T) {
	s := mustOpen(t, "")
	space, second := mustMake(t, s.NewSchema), mustMake(t, mustOpen(t, "").NewSchema)
	if !regexp.MustCompile(`^\w{24,}$`).MatchString(space.Password) || space.Password == second.Password {
		t.Errorf("passwords %q and %q", space.Password, second.Password)
	}
	for _, password := range []string{"", second.Password, s.cluster.template.password} {
		_, err := pgx.Connect(t.Context(), s.cluster.address(password).String())
		if err == nil || !strings.Contains(err.Error(), "password") {
			t.Errorf("with password %q: error = %v", password, err)
		}
	}
	listening := "select current_setting('listen_addresses') || current_setting('unix_socket_directories')"
	if got := ask[string](t, mustConnect(t, space), listening); got != loopback {
		t.Errorf("listens on %q", got)
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	temp := ownTemp(t)
	s := mustOpen(t, "")
	keepBusy(t, mustMake(t, s.NewDatabase).URL)
	pids, segmentExists := s.cluster.server.Tree(), sharedMemory(t, s.cluster.data())
	if len(list(t, temp)) != 1 {
		t.Fatalf("TMPDIR holds %v", list(t, temp))
	}
	check(t, s.Close())
	if anyAlive(pids) || segmentExists() || len(list(t, temp)) > 0 {
		t.Errorf("processes = %v, shared memory = %v, files = %v", anyAlive(pids), segmentExists(), list(t, temp))
	}
	_, err := s.NewSchema(t.Context())
	wantError(t, err, "closed")
}

func TestKilledRunLeavesNoProcessAndIsSwept(t *testing.T) {
	temp := ownTemp(t)
	run := proctest.StartVictim(t, "")
	keepBusy(t, run.Report)
	folder := list(t, temp)[0]
	pids, segmentExists := proc.Descendants(run.PID), sharedMemory(t, filepath.Join(folder, "data"))
	run.Kill()
	proctest.Eventually(t, "its processes and shared memory are gone", func() bool { return !anyAlive(pids) && !segmentExists() })
	check(t, mustOpen(t, "").Close())
	if left := list(t, temp); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestKilledServer(t *testing.T) {
	s := mustOpen(t, "")
	space := mustMake(t, s.NewSchema)
	keepBusy(t, space.URL)
	pids, segmentExists := proc.Descendants(s.cluster.server.PID()), sharedMemory(t, s.cluster.data())
	check(t, s.cluster.server.Signal(syscall.SIGKILL))
	<-s.cluster.server.Done()

	_, err := space.Connect(t.Context())
	wantError(t, err, "killed by SIGKILL")
	proctest.Eventually(t, "new spaces fail", func() bool {
		_, err = s.NewSchema(t.Context())
		return err != nil
	})
	wantError(t, err, "killed by SIGKILL")
	wantError(t, space.Drop(t.Context()), "killed by SIGKILL")
	check(t, s.Close())
	proctest.Eventually(t, "the backends and shared memory are gone", func() bool { return !anyAlive(pids) && !segmentExists() })
}

func TestHungServer(t *testing.T) {
	private := mustOpen(t, "")
	given := mustOpen(t, private.address.String())
	servers := map[*Server]*Space{private: mustMake(t, private.NewSchema), given: mustMake(t, given.NewSchema)}
	pids := private.cluster.server.Tree()
	for _, pid := range pids {
		check(t, syscall.Kill(pid, syscall.SIGSTOP))
	}
	for s, space := range servers {
		s.patience = 30 * time.Millisecond
		_, err := s.NewSchema(t.Context())
		wantError(t, err, "did not answer")
		_, err = space.Connect(t.Context())
		wantError(t, err, "did not answer")
		wantError(t, space.Drop(t.Context()), "did not answer")
	}
	wantError(t, given.Close(), "did not answer")
	check(t, private.Close())
	if anyAlive(pids) {
		t.Error("a process is left")
	}
}

func TestTakenPort(t *testing.T) {
	squatter, err := net.Listen("tcp", loopback+":0")
	check(t, err)
	defer squatter.Close()
	_, taken, _ := net.SplitHostPort(squatter.Addr().String())
	setup, asked := offline(), 0
	setup.freePort = func() (string, error) {
		if asked++; asked <= 3 {
			return taken, nil
		}
		return freePort()
	}
	if space := mustMake(t, mustOpenWith(t, "", setup).NewSchema); space.Port == taken {
		t.Errorf("the server is on the taken port %s", taken)
	}
}

func TestInterruptedOpenLeavesNothing(t *testing.T) {
	temp := ownTemp(t)
	ctx, cancel := context.WithCancel(t.Context())
	setup := offline()
	setup.freePort = func() (string, error) {
		cancel()
		return freePort()
	}
	if _, err := open(ctx, "", setup); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
	if pids := proc.Descendants(os.Getpid()); len(pids) > 1 || len(list(t, temp)) > 0 {
		t.Errorf("processes = %v, files = %v", pids, list(t, temp))
	}
}

func TestClosedTempDirAndMissingHome(t *testing.T) {
	temp := t.TempDir()
	check(t, os.Chmod(temp, 0o700))
	t.Setenv("TMPDIR", temp)
	t.Setenv("HOME", filepath.Join(temp, "absent"))
	t.Setenv("XDG_CACHE_HOME", "")
	s := mustOpen(t, "")
	mustMake(t, s.NewSchema)
	check(t, s.Close())
	if left := list(t, temp); len(left) != 1 || !strings.Contains(left[0], "diaglab-cache-") || len(list(t, left[0])) != 1 {
		t.Errorf("TMPDIR holds %v, want only a cache with a template", left)
	}
}
