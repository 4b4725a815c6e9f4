package postgres

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

const countObjects = `select (select count(*) from pg_namespace where nspname ~ '^diaglab_')
	+ (select count(*) from pg_database where datname ~ '^diaglab_')`

// eachKind runs test for schemas and databases, on a private cluster and as an ordinary role on a given server.
func eachKind(t *testing.T, test func(t *testing.T, s *Server, newSpace spaceMaker)) {
	for where, url := range map[string]string{"private": "", "given": sharedServer(t, "createdb")} {
		s := mustOpen(t, url)
		for kind, newSpace := range kinds(s) {
			t.Run(where+" "+kind, func(t *testing.T) { test(t, s, newSpace) })
		}
	}
}

func TestSpacesAreSeparate(t *testing.T) {
	eachKind(t, func(t *testing.T, _ *Server, newSpace spaceMaker) {
		space, other := mustMake(t, newSpace), mustMake(t, newSpace)
		service, driver := dial(t, space.URL), mustConnect(t, space)
		mustExec(t, service, "create table orders (key text); insert into orders values ('é')")
		mustExec(t, dial(t, other.URL), "create table orders (key text)")
		if got := ask[int](t, driver, "select sum(length(key)) from orders"); got != 1 {
			t.Errorf("the driver sees %d characters, want 1", got)
		}

		if !strings.HasPrefix(space.URL, "postgresql://") {
			t.Errorf("the URL is %s, which SQLAlchemy refuses", Redact(space.URL))
		}

		mustConnect(t, space)
		condition, arg := space.SessionFilter()
		got := ask[[]uint32](t, driver, "select array_agg(pid) from pg_stat_activity where "+condition, arg)
		if want := []uint32{service.PgConn().PID()}; !slices.Equal(got, want) {
			t.Errorf("the filter selects %v, want %v", got, want)
		}
	})
}

func TestDropEndsSessionsAndSparesOtherSpaces(t *testing.T) {
	eachKind(t, func(t *testing.T, s *Server, newSpace spaceMaker) {
		observer := dial(t, s.address.String())
		neighbour := dial(t, mustMake(t, newSpace).URL)
		before := ask[int](t, observer, countObjects)
		space := mustMake(t, newSpace)
		service, driver := dial(t, space.URL), mustConnect(t, space)
		mustExec(t, service, "create table orders (key text)")
		mustExec(t, service, "begin; select * from orders")
		mustExec(t, driver, "begin; lock table orders in exclusive mode")

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		check(t, space.Drop(cancelled))
		check(t, space.Drop(t.Context()))
		if after := ask[int](t, observer, countObjects); after != before {
			t.Errorf("%d objects, want %d", after, before)
		}
		if service.Ping(t.Context()) == nil || driver.Ping(t.Context()) == nil {
			t.Error("a session outlived its space")
		}
		mustExec(t, neighbour, "create table orders (key text)")
	})
}

func TestTwelveScenariosAtOnce(t *testing.T) {
	s := mustOpen(t, "")
	conns := make([][15]*pgx.Conn, 12)
	spaces := make([]*Space, len(conns))
	var starts, drops errgroup.Group
	for i := range spaces {
		starts.Go(func() (err error) {
			spaces[i], err = []spaceMaker{s.NewSchema, s.NewDatabase}[i%2](t.Context())
			for j := 0; err == nil && j < len(conns[i]); j++ {
				conns[i][j], err = spaces[i].Connect(t.Context())
			}
			return err
		})
	}
	check(t, starts.Wait())
	for i, space := range spaces {
		drops.Go(func() error { return space.Drop(t.Context()) })
		for _, conn := range conns[i] {
			defer hangUp(conn)
		}
	}
	check(t, drops.Wait())
	if left := ask[int](t, dial(t, s.address.String()), countObjects); left != 0 {
		t.Errorf("%d objects left", left)
	}
}

func TestAmbientSettingsAreNotUsed(t *testing.T) {
	url := sharedServer(t, "")
	ambient := map[string]string{"PGSERVICE": "absent", "PGOPTIONS": "-cdefault_transaction_read_only=on", "DATABASE_URL": url}
	for name, value := range ambient {
		t.Setenv(name, value)
	}
	mustMake(t, mustOpen(t, url).NewSchema)
	for name := range ambient {
		if _, set := os.LookupEnv(name); set {
			t.Errorf("%s is still set", name)
		}
	}

	home := t.TempDir()
	t.Setenv("HOME", home)
	check(t, os.WriteFile(filepath.Join(home, ".pgpass"), []byte("*:*:*:*:"+rolePassword+"\n"), 0o600))
	bare := withUser(t, url, "app", "")
	dial(t, bare) // pgx left to itself does use the file
	_, err := open(t.Context(), bare, offline())
	wantError(t, err, "password")
}
