package postgres

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// victimsServer keeps the garbage collector from closing the server's pipes and locks.
var victimsServer *Server

// A victim opens the server at the given URL, makes a space of each kind and reports its URL for the schema.
func TestMain(m *testing.M) {
	proctest.Main(m, func(url string) (_ string, err error) {
		ctx := context.Background()
		if victimsServer, err = open(ctx, url, offline()); err != nil {
			return "", err
		}
		if _, err := victimsServer.NewDatabase(ctx); err != nil {
			return "", err
		}
		space, err := victimsServer.NewSchema(ctx)
		if err != nil {
			return "", err
		}
		return space.URL, nil
	})
}

// offline is the default setup, less the download.
func offline() setup {
	s := defaultSetup()
	s.provider = func(string) embedded.BinaryProvider {
		return embedded.ProviderFunc(func(context.Context, embedded.BinaryRequest) (*embedded.Installation, error) {
			return nil, errors.New("tests never download")
		})
	}
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, url string) *Server {
	t.Helper()
	return mustOpenWith(t, url, offline())
}

func mustOpenWith(t testing.TB, url string, setup setup) *Server {
	t.Helper()
	s, err := open(t.Context(), url, setup)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

type spaceMaker func(context.Context) (*Space, error)

func kinds(s *Server) map[string]spaceMaker {
	return map[string]spaceMaker{"schema": s.NewSchema, "database": s.NewDatabase}
}

func mustMake(t testing.TB, newSpace spaceMaker) *Space {
	t.Helper()
	space, err := newSpace(t.Context())
	check(t, err)
	return space
}

func mustConnect(t testing.TB, space *Space) *pgx.Conn {
	t.Helper()
	conn, err := space.Connect(t.Context())
	check(t, err)
	t.Cleanup(func() { hangUp(conn) })
	return conn
}

func mustExec(t testing.TB, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	check(t, err)
}

// dial connects as a service would.
func dial(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { hangUp(conn) })
	return conn
}

func ask[T any](t testing.TB, conn *pgx.Conn, sql string, args ...any) (answer T) {
	t.Helper()
	check(t, conn.QueryRow(t.Context(), sql, args...).Scan(&answer))
	return answer
}

// wantError requires a one-line error with all the given parts.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	t.Log(err)
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("error = %q, want one line with %q", err, part)
		}
	}
}

// openDir makes a folder that the cluster's user can reach, unlike those of t.TempDir.
func openDir(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", name)
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// ownCache gives the test an empty cache, and returns its folder.
func ownCache(t testing.TB) string {
	t.Helper()
	home := t.TempDir()
	check(t, os.Mkdir(filepath.Join(home, "Library"), 0o700))
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	return cacheDir("")
}

func list(t testing.TB, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	check(t, err)
	return paths
}

func anyAlive(pids []int) bool {
	return slices.ContainsFunc(pids, func(pid int) bool { return len(proc.Descendants(pid)) > 0 })
}
