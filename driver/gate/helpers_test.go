package gate_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/undo"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// cluster starts on first use, since a fuzz worker needs none.
var (
	started *postgres.Server
	cluster = sync.OnceValues(func() (_ *postgres.Server, err error) {
		started, err = postgres.Open(context.Background(), "")
		return started, err
	})
)

func TestMain(m *testing.M) {
	if m.Run(); started != nil {
		started.Close()
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a database with the test schema, and a gate to it.
type site struct {
	*gate.Gate
	direct, gated string
	admin         *pgx.Conn
}

func newSite(t testing.TB) site {
	server, err := cluster()
	check(t, err)
	return siteOn(t, server)
}

func siteOn(t testing.TB, server *postgres.Server) (s site) {
	space, err := server.NewDatabase(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, space.Drop(t.Context())) })
	s.Gate, err = gate.Open(space.Dial, space.Name())
	check(t, err)
	t.Cleanup(s.Close)
	s.direct = space.URL
	space.Through(s.Address())
	s.gated, s.admin = space.URL, connect(t, s.direct)
	schema, err := os.ReadFile("testdata/schema.sql")
	check(t, err)
	run(t, s.admin, string(schema))
	return s
}

// watched installs the triggers that tell the gate of writes.
func (s site) watched(t testing.TB) site {
	_, err := undo.Install(t.Context(), s.admin, true)
	check(t, err)
	return s
}

// restart empties the tables, and sets the decider.
func (s site) restart(t testing.TB, decide gate.Decider) {
	run(t, s.admin, "delete from items; delete from notes")
	s.Watch(decide)
}

func (s site) items(t testing.TB) (n int) {
	t.Helper()
	check(t, s.admin.QueryRow(t.Context(), "select count(*) from items").Scan(&n))
	return n
}

func (s site) awaitNoSessions(t testing.TB) {
	t.Helper()
	proctest.Eventually(t, "the sessions end", func() bool { return len(s.Sessions()) == 0 })
}

// seen has a line for each point, with what came of it.
func (s site) seen() string {
	var b strings.Builder
	for _, p := range s.Points() {
		if strings.Contains(p.Text, "await_nap") { // It runs beside another, so its place varies.
			continue
		}
		fmt.Fprint(&b, p.Text, when(len(p.Writes) > 0, fmt.Sprint(" | writes ", p.Writes)), when(p.Durable, " | durable"),
			when(p.Error != "", " | error "+p.Error), when(!p.Ended, " | under way"), "\n")
	}
	return cmp.Or(b.String(), "none\n")
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// at gives an order to the points whose text starts with a word.
func at(word string, order gate.Order) gate.Decider {
	return func(p *gate.Point) gate.Order {
		if strings.HasPrefix(strings.ToLower(p.Text), word) {
			return order
		}
		return gate.Order{}
	}
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func run(t testing.TB, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	check(t, err)
}

func same(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}
