package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/driver/undo"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
)

const (
	statementTimeout = 5 * time.Second
	schemaTimeout    = 2 * time.Minute
)

// Database is the driver's own view of the service's database. Without
// PostgreSQL nothing can be proved of it, so any error here stops the harness.
// Use it from one goroutine.
type Database struct {
	harness *Harness
	space   *postgres.Space
	// The lock needs a connection of its own: its transaction would freeze pg_stat_activity.
	observer, holder *pgx.Conn
	held             relation
	heldAt           time.Time
	// table and rows are those of the target's write, or what Locate found in their place.
	table, rows string
	// totals has the queries behind Totals, once that has been called.
	totals []string
	undo   *undo.Log
}

func (d *Database) create(open Postgres) error {
	h := d.harness
	server, err := open(h.ctx)
	if err != nil {
		return err
	}
	newSpace := server.NewSchema
	if h.Target.Migrated != nil {
		newSpace = h.Target.Migrated.Copy
	} else if h.Target.Database == target.OwnDatabase {
		newSpace = server.NewDatabase
	}
	if d.space, err = newSpace(h.ctx); err != nil {
		return err
	}
	if d.space.Host != "127.0.0.1" {
		h.redactor.Hide(d.space.Host, "[host]")
	}
	if h.Target.Gated {
		if h.Gate, err = gate.Open(d.space.Dial, d.space.Name()); err != nil {
			return err
		}
		d.space.Through(h.Gate.Address())
	}
	h.redactor.Secret("DB_PASSWORD", d.space.Password)
	h.redactor.Hide("://"+d.space.User+":", "://[user]:")
	h.redactor.Hide("://"+d.space.User+"@", "://[user]@")
	h.redactor.Hide("user="+d.space.User, "user=[user]")
	if h.Target.Schema != "" && h.Target.Migrated == nil {
		ctx, cancel := context.WithTimeout(h.ctx, schemaTimeout)
		defer cancel()
		if err := d.space.Apply(ctx, h.Target.Schema); err != nil {
			return fmt.Errorf("apply the schema: %w", err)
		}
	}
	d.observer, err = d.space.Connect(h.ctx)
	return err
}

// do runs statements within a bound.
func (d *Database) do(purpose string, statements func(context.Context) error) error {
	return d.within(statementTimeout, purpose, statements)
}

func (d *Database) within(bound time.Duration, purpose string, statements func(context.Context) error) error {
	if err := d.harness.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(d.harness.ctx, bound)
	defer cancel()
	err := statements(ctx)
	if err != nil {
		err = fmt.Errorf("PostgreSQL: %s: %w", purpose, err)
		d.harness.Fail(err)
	}
	return err
}

// Hold locks the target's table, so that writes wait and reads pass.
func (d *Database) Hold() {
	_ = d.do("lock table "+d.table, func(ctx context.Context) (err error) {
		if d.holder == nil {
			if d.holder, err = d.space.Connect(ctx); err != nil {
				return err
			}
		}
		if d.held, err = d.findTable(ctx); err != nil {
			return err
		}
		_, err = d.holder.Exec(ctx, "begin; lock table "+d.held.quoted+" in exclusive mode")
		return err
	})
	d.heldAt = time.Now()
	d.harness.Record(0, evidence.Event{Action: evidence.Held, Table: d.harness.redactor.Known(d.held.quoted)})
}

// A relation is a table or a view, as the server knows it.
type relation struct {
	quoted string
	oid    uint32
	view   bool
}

// findTable has the server read the table's name as SQL would.
func (d *Database) findTable(ctx context.Context) (r relation, err error) {
	const query = "select oid::regclass::text, oid, relkind = 'v' from pg_class where oid = $1::text::regclass"
	err = d.observer.QueryRow(ctx, query, d.table).Scan(&r.quoted, &r.oid, &r.view)
	return r, err
}

// HeldFor is the time since Hold.
func (d *Database) HeldFor() time.Duration { return time.Since(d.heldAt) }

// Release lets the held writes go on.
func (d *Database) Release() {
	d.harness.Record(0, evidence.Event{Action: evidence.Released})
	d.onHolder("release the lock", "rollback")
}

// holdInserts trades the table's lock for one that each insert meets once its row is
// written. The lock's number is the table's, %[2]d.
const holdInserts = `
	select pg_advisory_lock(%[2]d);
	create function diaglab_hold() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock_shared(%[2]d); return null; end';
	create trigger diaglab_hold after insert on %[1]s for each row execute function diaglab_hold();
	commit`

// ReleaseTogether is Release, but no held insert commits until all have run. A statement takes its snapshot only
// after it has the table's lock, so one that looks for a row and then inserts it would otherwise seldom be raced.
// It can be used once.
func (d *Database) ReleaseTogether(bound time.Duration) {
	if d.held.view { // A view can have no such trigger.
		d.Release()
		return
	}
	d.harness.Record(0, evidence.Event{Action: evidence.Released})
	d.onHolder("hold the inserts", fmt.Sprintf(holdInserts, d.held.quoted, d.held.oid))
	d.AwaitSessions(bound, func(s *evidence.Sessions) bool {
		return !slices.ContainsFunc(s.List, func(s evidence.Session) bool {
			return s.State == "active" && (s.WaitType != "Lock" || s.Wait == "relation")
		})
	})
	d.onHolder("release the inserts", "select pg_advisory_unlock_all()")
}

func (d *Database) onHolder(purpose, statements string) {
	_ = d.do(purpose, func(ctx context.Context) error {
		_, err := d.holder.Exec(ctx, statements)
		return err
	})
}

// Rows counts what was stored under one of the harness's keys.
func (d *Database) Rows(key int) *evidence.Observation {
	h := d.harness
	return h.observe(0, "rows", func(o *evidence.Observation) error {
		return d.do("run the rows query", func(ctx context.Context) (err error) {
			if o.Rows, err = observe.Rows(ctx, d.observer, d.rows, h.keys[key-1], h.salt); err == nil {
				o.Rows.Key = key
			}
			return err
		})
	})
}

// Sessions lists the service's sessions. It is nil for a nil Database.
func (d *Database) Sessions() *evidence.Observation {
	if d == nil {
		return nil
	}
	return d.harness.observe(0, "database sessions", func(o *evidence.Observation) error {
		return d.do("read pg_stat_activity", func(ctx context.Context) (err error) {
			condition, arg := d.space.SessionFilter()
			o.Sessions, err = observe.Sessions(ctx, d.observer, condition, arg)
			return err
		})
	})
}

// AwaitSessions polls until the sessions meet the condition or the bound
// passes, and returns the last sample.
func (d *Database) AwaitSessions(bound time.Duration, condition func(*evidence.Sessions) bool) *evidence.Observation {
	var last *evidence.Observation
	if d != nil {
		d.harness.Until(bound, func() bool {
			last = d.Sessions()
			return last.Sessions != nil && condition(last.Sessions)
		})
	}
	return last
}

func (d *Database) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, conn := range []*pgx.Conn{d.holder, d.observer} {
		if conn != nil {
			_ = conn.Close(ctx) // the socket is closed either way
		}
	}
	if d.space == nil {
		return nil
	}
	return d.space.Drop(d.harness.ctx)
}
