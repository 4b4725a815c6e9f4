package gate_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/goleak"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

type messages = []pgproto3.FrontendMessage

func queries(texts ...string) (all messages) {
	for _, text := range texts {
		all = append(all, &pgproto3.Query{String: text})
	}
	return all
}

// extended runs statements under one Sync.
func extended(texts ...string) (all messages) {
	for _, text := range texts {
		all = append(all, &pgproto3.Parse{Query: text}, &pgproto3.Bind{}, &pgproto3.Execute{})
	}
	return append(all, &pgproto3.Sync{})
}

// exchange waits for the replies after each Query and Sync. It returns the errors that came, and "cut" if the connection ended.
func exchange(t *testing.T, url string, all messages) string {
	conn, err := connect(t, url).PgConn().Hijack()
	check(t, err)
	defer conn.Conn.Close()
	var codes []string
	for i, m := range all {
		conn.Frontend.Send(m)
		_, isQuery := m.(*pgproto3.Query)
		_, isSync := m.(*pgproto3.Sync)
		for waiting := isQuery || isSync || i == len(all)-1; waiting; {
			_ = conn.Frontend.Flush() // Receive fails too.
			switch reply, _ := conn.Frontend.Receive(); reply := reply.(type) {
			case nil:
				return strings.Join(append(codes, "cut"), " ")
			case *pgproto3.ErrorResponse:
				codes = append(codes, reply.Code)
			case *pgproto3.ReadyForQuery:
				waiting = false
			}
		}
	}
	return strings.Join(codes, " ")
}

func TestWhatThePointsSay(t *testing.T) {
	const item, note = "insert into items values (1, '')", "insert into notes values (1)"
	fails, lost := gate.Order{Fault: evidence.Fails}, gate.Order{Fault: evidence.ReplyLost}
	s := newSite(t)
	run(t, s.admin, "create table late (id int references notes deferrable initially deferred)")
	s.watched(t)
	for name, c := range map[string]struct {
		send         messages
		decide       gate.Decider
		errors, seen string
		items        int
	}{
		"all writes are undone to a savepoint": {
			send: queries("begin", "select now()", "savepoint a", item, `savepoint "b"`, note, "rollback to A", "commit"),
			seen: "begin, select now(), savepoint ?, ITEM, savepoint ?, NOTE, rollback to ?, commit"},
		"a released savepoint keeps its writes": {
			send: queries("begin", "savepoint a", item, "savepoint a", "release a; savepoint b", note, "rollback to b; release b", "commit"),
			seen: "begin, ITEM | writes [items], savepoint ?, release ?; savepoint ?, NOTE, rollback to ?; release ?, commit | durable", items: 1},
		"a write follows a rollback under one Sync": {
			send: extended("begin", note, "rollback", item),
			seen: "begin, NOTE, rollback, ITEM | writes [items] | durable", items: 1},
		"one message commits and rolls back": {
			send: queries("begin; " + item + "; commit; begin; " + note + "; rollback"),
			seen: "begin; ITEM; commit; begin; NOTE; rollback | writes [items] | durable", items: 1},
		"a pool rolls back with no transaction": {
			send: queries(item, "rollback", "begin", "select 1", "commit"),
			seen: "ITEM | writes [items] | durable, begin", items: 1},
		"the commit of a failed transaction": {
			send: queries("begin", item, item, "commit"), errors: "23505",
			seen: "begin, ITEM, ITEM | error 23505, commit"},
		"a deferred check fails at Sync": {
			send: extended("insert into late values (1)"), errors: "23503",
			seen: "insert into late values (?) | error 23503"},
		"a later statement cannot be prepared": {
			send: append(queries(item), &pgproto3.Parse{Query: "nonsense"}, &pgproto3.Sync{}), errors: "42601",
			seen: "ITEM | writes [items] | durable", items: 1},
		"a portal goes on before the next statement": {
			send: append(append(queries("begin"), &pgproto3.Parse{Query: "values (1), (2)"}, &pgproto3.Bind{DestinationPortal: "p"},
				&pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Sync{}, &pgproto3.Execute{Portal: "p"}), extended(item, note, "commit")...),
			seen: "begin, values (?), (?), ITEM | writes [items], NOTE | writes [notes], commit | durable", items: 1},
		"the service's own error has the gate's word": {
			send: queries("select diaglab_fault from items"), errors: "42703",
			seen: "select diaglab_fault from items | error 42703"},
		"a failure undoes the rest of its batch": {
			send: extended(item, note, "select now()"), decide: at("insert into notes", fails), errors: "57014",
			seen: "ITEM, NOTE, select now()"},
		"a message that also begins cannot merely fail": {
			send: queries("begin; "+note, item, "rollback"), decide: at("begin", fails), errors: "cut",
			seen: "begin; NOTE"},
		"a lost reply that is asked for by Flush": {
			send: append(extended(item)[:3], &pgproto3.Flush{}), decide: at("insert", lost), errors: "cut",
			seen: "ITEM | writes [items] | durable", items: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s.restart(t, c.decide)
			same(t, "the errors", exchange(t, s.gated, c.send), c.errors)
			s.awaitNoSessions(t)
			short := strings.NewReplacer("insert into items values (?, ?)", "ITEM", "insert into notes values (?)", "NOTE", "\n", ", ")
			same(t, "the points", short.Replace(strings.TrimSpace(s.seen())), c.seen)
			same(t, "the items", fmt.Sprint(s.items(t)), fmt.Sprint(c.items))
		})
	}
}

func TestCopyIsCommittedBeforeThenRunsAndTheReplyIsLost(t *testing.T) {
	s, stored := newSite(t).watched(t), make(chan int, 1)
	s.Watch(at("copy", gate.Order{Fault: evidence.ReplyLost, Then: func() { stored <- s.items(t) }}))
	if _, err := connect(t, s.gated).PgConn().CopyFrom(t.Context(), strings.NewReader("1\ta\n"), "copy items from stdin"); err == nil || <-stored != 1 {
		t.Errorf("error %v, after\n%s", err, s.seen())
	}
}

func TestAPointThatIsHeldThroughACutEnds(t *testing.T) {
	s := newSite(t)
	s.Watch(func(*gate.Point) gate.Order {
		s.Cut()
		s.awaitNoSessions(t)
		return gate.Order{}
	})
	same(t, "the errors", exchange(t, s.gated, queries("select now()")), "cut")
	proctest.Eventually(t, "the point ends", func() bool { return s.seen() == "select now()\n" })
}

func TestALongStatementHasOneKeyWhateverItsValues(t *testing.T) {
	s := newSite(t)
	for _, value := range []string{"a", "longer"} {
		run(t, connect(t, s.gated), "select from items where name in ("+strings.Repeat("'"+value+"', ", 5000)+"'')")
	}
	same(t, "the points", s.seen(), strings.Repeat("select from items where name in (? ...\n", 2))
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	_, err := cluster()
	check(t, err)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s := newSite(t)
	silent, err := net.Dial("tcp", s.Address())
	check(t, err)
	defer silent.Close()
	run(t, connect(t, s.gated), "begin")
	busy := connect(t, s.gated).PgConn().Exec(context.Background(), "select pg_sleep(60)")
	proctest.Eventually(t, "all are under way", func() bool { return len(s.Sessions()) == 3 && len(s.Points()) == 2 })
	if s.Close(); busy.Close() == nil || len(s.Sessions()) > 0 {
		t.Error("a session outlived the gate")
	}
}

func TestAClientThatDoesNotKnowTheNameIsTurnedAway(t *testing.T) {
	config, err := pgx.ParseConfig(newSite(t).gated)
	check(t, err)
	config.Database = "postgres"
	if conn, err := pgx.ConnectConfig(t.Context(), config); err == nil {
		conn.Close(t.Context())
		t.Error("another database was reached through the gate")
	}
}

func TestADelayedSessionHasDoneItsWorkAndDoesNotKnow(t *testing.T) {
	s := newSite(t)
	conn := connect(t, s.gated)
	resume, done := s.Delay(s.Sessions()[0].Number), make(chan error, 1)
	go func() {
		_, err := conn.Exec(t.Context(), "create table made ()")
		done <- err
	}()
	for made := false; !made || s.Sessions()[0].Busy; {
		check(t, s.admin.QueryRow(t.Context(), "select to_regclass('made') is not null").Scan(&made))
	}
	run(t, s.admin, "select")
	if len(done) > 0 {
		t.Error("the client went on")
	}
	resume()
	check(t, <-done)
}
