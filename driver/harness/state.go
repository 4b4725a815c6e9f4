package harness

import (
	"context"
	"errors"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/driver/undo"
	"github.com/diaglab/diaglab/evidence"
)

// MarkStart makes the present rows the starting state. It returns the names by which a statement can reach a table without naming it.
func (d *Database) MarkStart() (indirect []string) {
	_ = d.within(schemaTimeout, "watch the tables", func(ctx context.Context) (err error) {
		if d.undo, err = undo.Install(ctx, d.observer, d.harness.Target.Database == target.OwnDatabase); err == nil {
			indirect, err = d.undo.Indirect(ctx)
		}
		return err
	})
	return indirect
}

// WatchNewTables takes in the tables that have been made or altered since, and names them.
func (d *Database) WatchNewTables() (changed []string) {
	_ = d.within(schemaTimeout, "watch the new tables", func(ctx context.Context) (err error) {
		changed, err = d.undo.Watch(ctx)
		return err
	})
	return changed
}

// State tells how the rows differ from the starting state. It is not whole if there were too many writes to tell.
func (d *Database) State(keys []string, ignores func(table, column string) bool) (state evidence.State, whole bool) {
	_ = d.do("read the changed rows", func(ctx context.Context) (err error) {
		state, err = d.undo.State(ctx, undo.Reading{Salt: d.harness.salt, Keys: keys, Ignores: ignores})
		if whole = !errors.Is(err, undo.ErrTooManyWrites); !whole {
			return nil
		}
		return err
	})
	return state, whole
}

// Reset puts back the starting state.
func (d *Database) Reset() {
	_ = d.within(schemaTimeout, "put back the starting state", func(ctx context.Context) error { return d.undo.Reset(ctx) })
}

// Adopt makes the present rows the starting state in place of the earlier one.
func (d *Database) Adopt() {
	_ = d.do("mark the starting state", func(ctx context.Context) error { return d.undo.Adopt(ctx) })
}

// Age has any lease or backoff run out that the rows since the starting state hold.
func (d *Database) Age() {
	_ = d.do("put back the times of the changed rows", func(ctx context.Context) error { return d.undo.Age(ctx) })
}

// Blocked counts the service's sessions that wait for another's lock.
func (d *Database) Blocked() int {
	return d.count("ask who is blocked", "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and pg_blocking_pids(pid) <> '{}' and ")
}

// AdvisoryLocks counts those that the service's sessions hold.
func (d *Database) AdvisoryLocks() int {
	return d.count("count the advisory locks", "select count(*) from pg_locks join pg_stat_activity using (pid) where locktype = 'advisory' and granted and ")
}

func (d *Database) count(purpose, query string) (n int) {
	_ = d.do(purpose, func(ctx context.Context) error {
		condition, arg := d.space.SessionFilter()
		return d.observer.QueryRow(ctx, query+condition, arg).Scan(&n)
	})
	return n
}
