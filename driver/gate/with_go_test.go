package gate_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/lib/pq"
)

const (
	insertItem = "insert into items values ($1, $2) returning 1"
	countItems = "select count(*) from items where id > $1"
	updateAll  = "update items set name = 'secret''s' where id > -7654"
	raise      = "do $$ begin raise notice 'secret'; end $$"
)

type printer struct{ strings.Builder }

func (p *printer) print(result any, err error) {
	type coded interface {
		error
		SQLState() string
	}
	if refusal, ok := errors.AsType[coded](err); ok {
		result = "error " + refusal.SQLState()
	} else if err != nil {
		result = "error"
	}
	fmt.Fprintln(p, result)
}

func (p *printer) scan(row pgx.Row) {
	var n int
	err := row.Scan(&n)
	p.print(n, err)
}

// must ends the test binary, since a script's steps read best without a check after each.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func withPgx(mode string) func(*testing.T) driver {
	return func(t *testing.T) driver {
		return func(script, url string) string {
			var out printer
			ctx, config := t.Context(), must(pgx.ParseConfig(url+"&default_query_exec_mode="+mode))
			config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { out.print("notice "+n.Message, nil) }
			conn := must(pgx.ConnectConfig(ctx, config))
			defer conn.Close(ctx)
			map[string]func(context.Context, *pgx.Conn, *printer){"tour": pgxTour, "write": pgxWrite}[script](ctx, conn, &out)
			return out.String()
		}
	}
}

func pgxTour(ctx context.Context, conn *pgx.Conn, out *printer) {
	out.print("ping", conn.Ping(ctx))
	for id := range 3 {
		out.scan(conn.QueryRow(ctx, insertItem, id+1, "secret"))
	}
	tx := must(conn.Begin(ctx))
	out.print(tx.Exec(ctx, updateAll))
	savepoint := must(tx.Begin(ctx))
	out.print(savepoint.Exec(ctx, "insert into notes values ($1)", 7654))
	out.print("commit", errors.Join(savepoint.Rollback(ctx), tx.Commit(ctx)))
	out.scan(conn.QueryRow(ctx, insertItem, 1, "secret"))
	for range 2 { // The second fails in the middle.
		var batch pgx.Batch
		batch.Queue("delete from items where id = $1", 3)
		batch.Queue("insert into notes values ($1)", 4)
		batch.Queue(countItems, 0)
		out.print("batch", conn.SendBatch(ctx, &batch).Close())
	}
	out.print(conn.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"id", "name"}, pgx.CopyFromRows([][]any{{5, "secret"}})))
	out.print(conn.PgConn().CopyTo(ctx, out, "copy items to stdout"))
	out.print(conn.Exec(ctx, "listen news"))
	out.print(conn.Exec(ctx, "notify news, 'secret'"))
	out.print(must(conn.WaitForNotification(ctx)).Payload, nil)
	out.print(must(conn.LoadType(ctx, "mood")).Name, nil)
	other, cancelled := must(pgx.ConnectConfig(ctx, conn.Config())), make(chan error)
	defer other.Close(ctx)
	go func() {
		must(other.Exec(ctx, "select await_nap()"))
		cancelled <- conn.PgConn().CancelRequest(ctx)
	}()
	out.print(conn.Exec(ctx, "select pg_sleep(60)"))
	out.print("cancelled", <-cancelled)
	out.print(conn.Exec(ctx, raise))
}

func pgxWrite(ctx context.Context, conn *pgx.Conn, out *printer) {
	out.scan(conn.QueryRow(ctx, countItems, 0))
	tx := must(conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))
	out.scan(tx.QueryRow(ctx, countItems, 0))
	out.scan(tx.QueryRow(ctx, insertItem, 1, "secret"))
	out.scan(tx.QueryRow(ctx, countItems, 0))
	out.print("done", tx.Commit(ctx))
}

func withPq(t *testing.T) driver {
	return func(script, url string) string {
		var out printer
		connector := pq.ConnectorWithNoticeHandler(must(pq.NewConnector(url)), func(n *pq.Error) { out.print("notice "+n.Message, nil) })
		db := sql.OpenDB(connector)
		defer db.Close()
		if script == "tour" {
			pqTour(t.Context(), db, url, &out)
		} else {
			pqWrite(t.Context(), db, &out)
		}
		return out.String()
	}
}

func pqTour(ctx context.Context, db *sql.DB, url string, out *printer) {
	out.print("ping", db.Ping())
	insert := must(db.Prepare(insertItem))
	for id := range 3 {
		out.scan(insert.QueryRow(id+1, "secret"))
	}
	tx := must(db.Begin())
	must(tx.Exec(updateAll))
	must(tx.Exec("savepoint s"))
	must(tx.Exec("insert into notes values ($1)", 7654))
	must(tx.Exec("rollback to s"))
	out.print("commit", tx.Commit())
	out.scan(insert.QueryRow(1, "secret"))
	tx = must(db.Begin())
	copying := must(tx.Prepare("copy items from stdin"))
	must(copying.Exec(5, "secret"))
	out.print(must(copying.Exec()).RowsAffected())
	out.print("commit", tx.Commit())
	news := make(chan *pq.Notification, 1)
	listener := must(pq.NewListenerConn(url, news))
	defer listener.Close()
	must(listener.Listen("news"))
	must(db.Exec("notify news, 'secret'"))
	out.print((<-news).Extra, nil)
	napping, cancel := context.WithCancel(ctx)
	go func() {
		must(db.Exec("select await_nap()"))
		cancel()
	}()
	out.print(db.ExecContext(napping, "select pg_sleep(60)"))
	must(db.Exec(raise))
}

func pqWrite(ctx context.Context, db *sql.DB, out *printer) {
	count := must(db.Prepare(countItems))
	out.scan(count.QueryRow(0))
	tx := must(db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))
	out.scan(tx.Stmt(count).QueryRow(0))
	out.scan(tx.QueryRow(insertItem, 1, "secret"))
	out.scan(tx.Stmt(count).QueryRow(0))
	out.print("done", tx.Commit())
}
