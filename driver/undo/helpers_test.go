package undo

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/testneed"
)

// server is the cluster that the tests use.
var server *postgres.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = postgres.Open(context.Background(), ""); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	server.Close()
}

func TestOldestVersion(t *testing.T) {
	testneed.OldestPostgres(t)
	oldest, err := postgres.Open(t.Context(), "")
	check(t, err)
	usual := server
	t.Cleanup(func() { server = usual; oldest.Close() })
	server = oldest
	if version := newDatabase(t, "").ask(t, "show server_version"); !strings.HasPrefix(version, "13.") {
		t.Fatalf("PostgreSQL %s started", version)
	}
	t.Run("any writes", TestResetUndoesAnyWrites)
	t.Run("shapes", TestAwkwardTables)
	t.Run("age", TestAge)
	t.Run("plain role", TestPlainRole)
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Context() context.Context
	Fatalf(string, ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same(t tester, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

// A database has a log, and a connection each for the service and for the test's own reading.
type database struct {
	*Log
	url             string
	service, reader *pgx.Conn
	start           string
}

func newDatabase(t *testing.T, schema string) *database {
	t.Helper()
	space, err := server.NewDatabase(t.Context())
	check(t, err)
	d, err := watchSpace(t, space, schema, true)
	check(t, err)
	return d
}

func watchSpace(t *testing.T, space *postgres.Space, schema string, whole bool) (_ *database, err error) {
	t.Helper()
	t.Cleanup(func() { check(t, space.Drop(t.Context())) })
	d := &database{url: space.URL, service: connect(t, space.URL), reader: connect(t, space.URL)}
	d.run(t, schema)
	d.start = d.rows(t)
	d.Log, err = Install(t.Context(), connect(t, space.URL), whole)
	return d, err
}

func connect(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func (d *database) run(t tester, sql string) {
	t.Helper()
	_, err := d.service.Exec(t.Context(), sql)
	check(t, err)
}

func (d *database) ask(t tester, query string) (answer string) {
	t.Helper()
	check(t, d.reader.QueryRow(t.Context(), query).Scan(&answer))
	return answer
}

// rows has every row of every table but the log, in binary, which no setting can blur.
func (d *database) rows(t tester) string {
	t.Helper()
	query := d.ask(t, `select coalesce(string_agg(format('select %L || record_send(each.*)::text from only %1$s each', oid::regclass), ' union all '), 'select null')
		from pg_class where relkind = 'r' and relowner = current_user::regrole and oid >= 16384 and oid::regclass::text !~ 'diaglab_undo'`)
	return d.ask(t, "select coalesce(string_agg(line, e'\\n' order by line), '') from ("+query+") lines(line)")
}

func (d *database) state(t tester, keys ...string) evidence.State {
	t.Helper()
	state, err := d.State(t.Context(), Reading{Keys: keys, Ignores: func(table, column string) bool { return table == "ignored" || column == "ignored" }})
	check(t, err)
	return state
}

// reset requires that exactly the starting rows come back.
func (d *database) reset(t tester) {
	t.Helper()
	check(t, d.Reset(t.Context()))
	same(t, "the rows after Reset", d.rows(t), d.start)
	same(t, "the state after Reset", d.state(t).String(), "nothing")
}
