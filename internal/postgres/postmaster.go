package postgres

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/diaglab/diaglab/internal/proc"
)

const portAttempts = 5

// settings trade durability, which a cluster that is thrown away does not need, for a quick start and a small size.
const settings = `
listen_addresses = '` + loopback + `'
unix_socket_directories = ''
max_connections = 300
shared_buffers = 16MB
dynamic_shared_memory_type = mmap  # in the data directory, not /dev/shm
huge_pages = off
fsync = off
synchronous_commit = off
full_page_writes = off
wal_level = minimal
max_wal_senders = 0
wal_init_zero = off
min_wal_size = 4MB
max_wal_size = 32MB
autovacuum = off
jit = off
deadlock_timeout = 20ms
shared_preload_libraries = 'plpgsql'  # or each new session would load it for the triggers
max_logical_replication_workers = 0
max_parallel_workers_per_gather = 0
restart_after_crash = off
log_checkpoints = off
log_min_messages = fatal
default_text_search_config = 'pg_catalog.english'
timezone = UTC
`

const settingsFrom18 = "io_method = sync  # no I/O worker processes\n"

// access asks for the password itself, which on loopback only root can overhear. Some clients
// would refuse a SCRAM exchange as cheap as ours.
const access = "host all all " + loopback + "/32 password\n"

// Lines of postmaster.pid, from 0.
const (
	sharedMemoryLine = 6
	statusLine       = 7
)

func (c *cluster) startServer(ctx context.Context) error {
	if err := c.configure(); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := c.startOnFreePort(ctx)
		if err == nil || attempt == portAttempts || !strings.Contains(err.Error(), "could not create any TCP/IP sockets") {
			return err
		}
	}
}

func (c *cluster) configure() error {
	version, err := os.ReadFile(filepath.Join(c.data(), "PG_VERSION"))
	if err != nil {
		return err
	}
	conf := settings
	if major, _ := strconv.Atoi(strings.TrimSpace(string(version))); major >= 18 {
		conf += settingsFrom18
	}
	return cmp.Or(
		c.account.writeFile(filepath.Join(c.data(), "postgresql.conf"), conf),
		c.account.writeFile(filepath.Join(c.data(), "pg_hba.conf"), access),
	)
}

func (c *cluster) startOnFreePort(ctx context.Context) (err error) {
	if c.port, err = c.setup.freePort(); err != nil {
		return err
	}
	os.Remove(c.log("postgres")) // an earlier attempt's
	if c.server, err = proc.Start(c.command("postgres", "-D", c.data(), "-p", c.port)); err != nil {
		return err
	}
	if err := c.awaitReady(ctx); err != nil {
		c.server.Kill()
		return err
	}
	return nil
}

// awaitReady reads the server's pid file. Trying the port instead could hand the password to whoever took it.
func (c *cluster) awaitReady(ctx context.Context) error {
	limit := 3 * c.setup.patience
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the server was not ready within %s", limit))
	defer cancel()
	for {
		text, _ := os.ReadFile(filepath.Join(c.data(), "postmaster.pid"))
		if lines := strings.Split(string(text), "\n"); len(lines) > statusLine && strings.HasPrefix(lines[statusLine], "ready") {
			unlinkSharedMemory(lines[sharedMemoryLine])
			return nil
		}
		select {
		case <-c.server.Done():
			return c.death()
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(500 * time.Microsecond):
		}
	}
}

// unlinkSharedMemory has the kernel free the server's System V segment with its last user,
// so that none is left even if the server is killed.
func unlinkSharedMemory(keyAndID string) {
	var key uint64
	var id int
	if _, err := fmt.Sscan(keyAndID, &key, &id); err == nil {
		_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	}
}

func (c *cluster) stopServer() {
	c.server.Kill()
	if c.server.Exit().Signal != "" {
		c.killStrays()
	}
}

// killStrays ends the backends of a server that was killed. Each has a session of its own and now no
// parent, and a busy one does not notice the death. Their working directory tells them from any others.
func (c *cluster) killStrays() {
	data, err := filepath.EvalSymlinks(c.data())
	if err != nil {
		return
	}
	all, _ := process.Processes()
	for _, p := range all {
		if dir, _ := p.Cwd(); dir != data {
			continue
		}
		if name, _ := p.Name(); strings.HasPrefix(name, "postgres") {
			_ = p.Kill()
		}
	}
}

// death says how the server ended, and is nil while it runs.
func (c *cluster) death() error {
	select {
	case <-c.server.Done():
		if lastWords := proc.Tail(c.log("postgres"), 2); lastWords != "" && c.server.Exit().Signal == "" {
			return fmt.Errorf("the private server ended, %s; its log ends: %s", c.server.Exit(), lastWords)
		}
		return fmt.Errorf("the private server ended, %s", c.server.Exit())
	default:
		return nil
	}
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
