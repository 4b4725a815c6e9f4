package harness

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/driver/target"
)

// userTables lists the tables with the widest first, since a table of orders has
// more columns than one of idempotency keys. $1 is false if only the current schema is ours.
const userTables = `
	select c.oid::regclass::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
	where c.relkind in ('r', 'p') and not c.relispartition and has_table_privilege(c.oid, 'select')
	  and n.nspname !~ '^pg_' and n.nspname <> 'information_schema' and ($1 or n.nspname = current_schema())
	order by (select count(*) from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) desc, 1`

// Located reports whether the table to hold and the query for its rows are both known.
func (d *Database) Located() bool { return d.table != "" && d.rows != "" }

// Locate finds what the target leaves out of the two, from where a successful write stored its key.
func (d *Database) Locate(key int) {
	h := d.harness
	if d.Located() || h.Until(h.Target.Write.Timeout, func() bool {
		_ = d.do("search for the written key", func(ctx context.Context) error { return d.search(ctx, h.keys[key-1]) })
		return d.Located()
	}) {
		return
	}
	h.Fail(fmt.Errorf("%s after a write, no row of %s held its ${KEY}; give write.table and write.rows",
		h.Target.Write.Timeout, cmp.Or(d.table, "any table")))
}

func (d *Database) search(ctx context.Context, key string) error {
	tables, err := d.candidates(ctx)
	if err != nil {
		return err
	}
	for _, table := range tables {
		rows := "select * from " + table + " diaglab_row where strpos(diaglab_row::text, $1) > 0"
		var found bool
		if err := d.observer.QueryRow(ctx, "select exists ("+rows+")", key).Scan(&found); err != nil {
			return err
		}
		if found {
			d.table, d.rows = table, cmp.Or(d.rows, rows)
			break
		}
	}
	return nil
}

func (d *Database) candidates(ctx context.Context) ([]string, error) {
	if d.table != "" {
		table, err := d.findTable(ctx)
		return []string{table.quoted}, err
	}
	return d.tables(ctx)
}

func (d *Database) tables(ctx context.Context) ([]string, error) {
	rows, _ := d.observer.Query(ctx, userTables, d.harness.Target.Database == target.OwnDatabase)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
