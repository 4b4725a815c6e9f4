package postgres

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/proc/proctest"
	"github.com/diaglab/diaglab/internal/testneed"
)

// behindPgBouncer returns the URL of an ordinary role through a PgBouncer that serves the named database, or all for "*".
func behindPgBouncer(t *testing.T, database, settings string) string {
	t.Helper()
	program := testneed.Program(t, "pgbouncer", "/usr/sbin/pgbouncer")
	server, err := parseAddress(sharedServer(t, "createdb"))
	check(t, err)
	port, err := freePort()
	check(t, err)
	dir, who := openDir(t, "pgbouncer"), clusterAccount()
	ini, users := filepath.Join(dir, "ini"), filepath.Join(dir, "users")
	check(t, who.writeFile(users, fmt.Sprintf("%q %q\n", "app", rolePassword)))
	check(t, who.writeFile(ini, fmt.Sprintf("[databases]\n%s = host=%s port=%s\n[pgbouncer]\n"+
		"listen_addr = %[2]s\nlisten_port = %[4]s\nunix_socket_dir =\nauth_type = plain\nauth_file = %s\n%s\n",
		database, loopback, server.url.Port(), port, users, settings)))
	pooler, err := proc.Start(proc.Command{Args: []string{program, ini}, Dir: dir, Output: filepath.Join(dir, "log"), Credential: who.credential})
	check(t, err)
	t.Cleanup(pooler.Kill)
	server.url.Host = net.JoinHostPort(loopback, port)
	proctest.Eventually(t, "PgBouncer listens", func() bool {
		conn, err := net.Dial("tcp", server.url.Host)
		return err == nil && conn.Close() == nil
	})
	return server.String()
}

func TestSpacesBehindPgBouncer(t *testing.T) {
	for name, settings := range map[string]string{"options refused": "", "options ignored": "ignore_startup_parameters = options"} {
		t.Run(name, func(t *testing.T) {
			url := behindPgBouncer(t, "*", settings)
			s, user := mustOpen(t, url), dial(t, url)
			for kind, newSpace := range kinds(s) {
				space := mustMake(t, newSpace)
				check(t, space.Apply(t.Context(), "create table orders (key text)"))
				service, driver, gone := dial(t, space.URL), mustConnect(t, space), dial(t, space.URL)
				want := []int{ask[int](t, service, "insert into orders values ('a') returning pg_backend_pid()")}
				mustExec(t, driver, "table orders")
				mustExec(t, gone, "table orders")
				hangUp(gone)
				condition, arg := space.SessionFilter()
				proctest.Eventually(t, "the filter selects only the session that the service holds in its "+kind, func() bool {
					return slices.Equal(ask[[]int](t, driver, "select array_agg(pid) from pg_stat_activity where "+condition, arg), want)
				})
			}
			check(t, s.Close())
			if ask[int](t, user, countObjects) > 0 || ask[bool](t, user, "select to_regclass('orders') is not null") {
				t.Error("something is left on the server")
			}
		})
	}
}

func TestUnfitPgBouncerSaysWhatToChange(t *testing.T) {
	_, err := open(t.Context(), behindPgBouncer(t, "*", "pool_mode = transaction"), offline())
	wantError(t, err, "pool_mode = session")

	url := behindPgBouncer(t, "app", "")
	s := mustOpen(t, url)
	_, err = s.NewSchema(t.Context())
	wantError(t, err, "no such database", "* = host=")
	check(t, s.Close())
	if left := ask[int](t, dial(t, url), countObjects); left > 0 {
		t.Errorf("%d objects left", left)
	}
}

func TestReadOnlyConnectionLeavesAPoolAsItWas(t *testing.T) {
	url := behindPgBouncer(t, "app", "pool_mode = transaction\ndefault_pool_size = 1")
	for range 2 {
		conn, err := ConnectReadOnly(t.Context(), url)
		check(t, err)
		if got := ask[string](t, conn, "select $1::text", "a"); got != "a" {
			t.Errorf("read %q", got)
		}
		hangUp(conn)
	}
	mustExec(t, dial(t, url), "create table orders (key text)")
}

func TestReadOnlyConnectionCannotWrite(t *testing.T) {
	conn, err := ConnectReadOnly(t.Context(), sharedServer(t, ""))
	check(t, err)
	defer hangUp(conn)
	if _, err := conn.Exec(t.Context(), "create table orders ()"); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("error = %v", err)
	}
}
