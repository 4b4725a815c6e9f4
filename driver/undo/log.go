// Package undo has triggers log every row that a service writes. From the log it
// tells the state, and puts back the starting one, at a cost that does not depend on the tables' size.
package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
)

// textForm makes a row's text the same whichever session wrote it.
var textForm = []string{
	"timezone = 'UTC'", "datestyle = 'ISO'", "intervalstyle = 'postgres'", "bytea_output = 'hex'", "extra_float_digits = 3",
	"lc_monetary = 'C'", "search_path from current",
}

// The log has no sequence, which would change the service's lastval(). Its name is %[1]s.
const install = `
	create unlogged table %[1]s (tab text, sign int, content text, pid int default pg_backend_pid());
	create function %[1]s() returns trigger language plpgsql security definer set %[2]s as $$ begin
		if tg_op = 'TRUNCATE' then
			execute format('insert into %[1]s select $1, -1, (diaglab_row.*)::text from only %%s diaglab_row', tg_relid::regclass) using tg_argv[0];
		elsif tg_op <> 'INSERT' then
			insert into %[1]s values (tg_argv[0], -1, old::text);
		end if;
		if tg_op in ('INSERT', 'UPDATE') then
			insert into %[1]s values (tg_argv[0], 1, new::text);
		end if;
		raise info '` + gate.WriteNotice + `%%', tg_argv[0];
		return null;
	end $$;`

const watch = `
	create trigger diaglab_rows after insert or update or delete on %[1]s for each row execute function %[2]s(%[3]s);
	create trigger diaglab_truncate before truncate on %[1]s execute function %[2]s(%[3]s);`

// Log is the undo log of one database. Use it from one goroutine.
type Log struct {
	conn   *pgx.Conn
	name   string
	whole  bool
	tables map[string]*table
}

// Install makes the present rows the starting state. It takes over the settings of conn, which
// must lead to a database that diaglab made or, unless whole is set, to a schema that it made.
func Install(ctx context.Context, conn *pgx.Conn, whole bool) (*Log, error) {
	// In a schema of its own the log is safe from a service that drops the tables that it does not know.
	// A schema with the name of the role would come first in the search path.
	l, script := &Log{conn: conn, name: "diaglab_undo.log", whole: whole, tables: map[string]*table{}}, "create schema diaglab_undo;"
	if !whole {
		if err := conn.QueryRow(ctx, "select format('%I.diaglab_undo', current_schema())").Scan(&l.name); err != nil {
			return nil, err
		}
		script = ""
	}
	script += "set " + strings.Join(textForm, "; set ") + ";" + fmt.Sprintf(install, l.name, strings.Join(textForm, " set "))
	if _, err := conn.Exec(ctx, script); err != nil {
		return nil, err
	}
	_, err := l.Watch(ctx)
	return l, err
}

// Watch takes in the tables that have been made or altered, and names them. The log may then no longer fit them, so call Adopt.
func (l *Log) Watch(ctx context.Context) (changed []string, err error) {
	tables, err := listTables(ctx, l.conn, l.whole)
	if err != nil {
		return nil, err
	}
	var script strings.Builder
	triggers := false
	for _, t := range tables {
		was := l.tables[t.Name]
		if t.Quoted == l.name || was != nil && slices.Equal(was.Columns, t.Columns) {
			continue
		}
		if l.tables[t.Name], changed = t, append(changed, t.Name); was == nil {
			fmt.Fprintf(&script, watch, t.Quoted, l.name, t.Literal)
			triggers = triggers || t.Triggers
		}
	}
	// As a replica, the session runs neither triggers nor the checks of foreign keys.
	if _, err := l.conn.Exec(ctx, "set session_replication_role = replica"); err != nil && triggers {
		return nil, fmt.Errorf("%w; to put back tables with foreign keys, triggers or rules, use a superuser, "+
			"a role with SET on that parameter, or the private cluster", err)
	}
	_, err = l.conn.Exec(ctx, script.String())
	return changed, err
}

// An entry is a row that was written (1) or removed (-1).
type entry struct {
	Table   string
	Sign    int
	Content string
	// Ours is set for what Age did.
	Ours bool
}

const entryColumns = "tab, sign, content, pid = pg_backend_pid()"

// net leaves the rows of the starting state that are gone, and those that are new, in that order.
func net(entries []entry) []entry {
	sums := map[entry]int{}
	for _, e := range entries {
		sums[entry{Table: e.Table, Content: e.Content}] += e.Sign
	}
	var left []entry
	for _, e := range entries {
		if row := (entry{Table: e.Table, Content: e.Content}); sums[row]*e.Sign > 0 {
			sums[row] -= e.Sign
			left = append(left, e)
		}
	}
	slices.SortStableFunc(left, func(a, b entry) int { return a.Sign - b.Sign })
	return left
}

// Reset puts back the starting state. Sequences go on, since services cache their values.
func (l *Log) Reset(ctx context.Context) error {
	return l.alone(ctx, func(entries []entry, batch *pgx.Batch) {
		refilled := map[*table]bool{}
		for _, e := range slices.Backward(net(entries)) {
			if t := l.tables[e.Table]; e.Sign > 0 {
				batch.Queue("delete from only "+t.Quoted+" where "+t.isRow(), e.Content)
			} else {
				batch.Queue(t.insert(), e.Content)
				refilled[t] = true
			}
		}
		for t := range refilled {
			if t.Resume != "" {
				batch.Queue(t.Resume)
			}
		}
		batch.Queue("delete from " + l.name)
	})
}

// Adopt makes the present rows the starting state.
func (l *Log) Adopt(ctx context.Context) error {
	_, err := l.conn.Exec(ctx, "delete from "+l.name)
	return err
}

// Age puts back the times in the rows that have been written, so that a lease or a backoff has run out.
// It passes over a table whose constraints forbid that, as those of bookings or of a day's partition may.
func (l *Log) Age(ctx context.Context) error {
	err := l.age(ctx)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, t := range l.tables {
			if t.Bare == refusal.SchemaName+"."+refusal.TableName && !t.ageless {
				t.ageless = true
				return l.Age(ctx)
			}
		}
	}
	return err
}

func (l *Log) age(ctx context.Context) error {
	return l.alone(ctx, func(entries []entry, batch *pgx.Batch) {
		for _, e := range net(entries) {
			t := l.tables[e.Table]
			if earlier := t.earlier(); e.Sign > 0 && earlier != "" && observe.WithoutTimes(e.Content, time.Now()) != e.Content {
				batch.Queue(fmt.Sprintf(`with aged as (update only %s diaglab_row set %s where %s returning (diaglab_row.*)::text as content)
					insert into %s select $2::text, unnest(array[-1, 1]), unnest(array[$1, content]) from aged
					where current_setting('session_replication_role') = 'replica'`, t.Quoted, earlier, t.isRow(), l.name), e.Content, t.Name)
			}
		}
	})
}

// alone runs a batch while the service can commit no write. Its background work may be in the way for a moment.
func (l *Log) alone(ctx context.Context, queue func([]entry, *pgx.Batch)) error {
	for {
		var entries []entry
		first := &pgx.Batch{}
		first.Queue("begin")
		first.Queue("lock table " + l.name + " in exclusive mode")
		first.Queue("select " + entryColumns + " from " + l.name).Query(func(rows pgx.Rows) (err error) {
			entries, err = pgx.CollectRows(rows, pgx.RowToStructByPos[entry])
			return err
		})
		err := l.conn.SendBatch(ctx, first).Close()
		if err == nil {
			second := &pgx.Batch{}
			queue(entries, second)
			second.Queue("commit")
			err = l.conn.SendBatch(ctx, second).Close()
		}
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		if !refused {
			return err
		}
		if _, failed := l.conn.Exec(ctx, "rollback"); failed != nil || refusal.Code != evidence.Deadlock {
			return err
		}
	}
}
