package harness

import (
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/jackc/pgx/v5"
)

// totalsQueries writes a query for each table, which gives the names and the values of its totals. It takes whole
// tables, or else columns as oid.number. Every table has the system column ctid, which stands here for its count.
// Each number is weighted by its row's primary key, so that a transfer between two rows moves the sum too. Serial ids are left out.
const totalsQueries = `
	select format('select unnest(array[%s]), unnest(array[%s]::text[]) from %s',
		string_agg(quote_literal(attrelid::regclass || case when attnum > 0 then '/' || attname else '' end), ', ' order by attnum),
		string_agg(case when attnum > 0 then format('coalesce(sum(%I::numeric * hashtext(row(%s)::text)), 0)', attname, key) else 'count(*)' end, ', ' order by attnum),
		attrelid::regclass)
	from pg_attribute a, lateral (
		select string_agg(quote_ident(k.attname), ', ') as key from pg_index join pg_attribute k on k.attrelid = indrelid and k.attnum = any (indkey)
		where indrelid = a.attrelid and indisprimary) primary_key
	where (attrelid = any ($1::text[]::regclass[]) or attrelid || '.' || attnum = any ($2::text[])) and not attisdropped
	  and (attname = 'ctid' or atttypid = any ('{int2,int4,int8,numeric,float4,float8,money}'::regtype[]))
	  and not exists (select from pg_depend join pg_sequence on seqrelid = objid where refobjid = attrelid and refobjsubid = attnum)
	group by attrelid`

// Totals has each table's count of rows under the table's name, and the weighted sum of each
// column of numbers under table/column. They show changes to rows that hold no key.
type Totals map[string]*big.Rat

// Totals covers every table or, if the target's own query says what matters, the columns that it selects.
func (d *Database) Totals() Totals {
	totals := Totals{}
	_ = d.do("add up the tables", func(ctx context.Context) error {
		if d.totals == nil {
			if err := d.writeTotalsQueries(ctx); err != nil {
				return err
			}
		}
		for _, query := range d.totals {
			var name, value string
			rows, _ := d.observer.Query(ctx, query)
			if _, err := pgx.ForEachRow(rows, []any{&name, &value}, func() error {
				table, column, _ := strings.Cut(name, "/")
				if number, finite := new(big.Rat).SetString(value); finite && !d.harness.Target.Ignores(table, column) {
					totals[name] = number
				}
				return nil
			}); err != nil {
				return err
			}
		}
		return nil
	})
	return totals
}

func (d *Database) writeTotalsQueries(ctx context.Context) (err error) {
	var tables, selected []string
	if stated := d.harness.Target.Write.Rows; stated == "" {
		tables, err = d.tables(ctx)
	} else {
		result := d.observer.PgConn().ExecParams(ctx, stated, [][]byte{nil}, nil, nil, nil)
		for _, field := range result.FieldDescriptions() {
			selected = append(selected, fmt.Sprint(field.TableOID, ".", field.TableAttributeNumber))
		}
		_, err = result.Close()
	}
	if err == nil {
		rows, _ := d.observer.Query(ctx, totalsQueries, tables, selected)
		d.totals, err = pgx.CollectRows(rows, pgx.RowTo[string])
	}
	return err
}

// Since is how far each total has moved, for those that have.
func (t Totals) Since(earlier Totals) Totals {
	moved := Totals{}
	for name, now := range t {
		if then := earlier[name]; then != nil && now.Cmp(then) != 0 {
			moved[name] = new(big.Rat).Sub(now, then)
		}
	}
	return moved
}

// MultiplesOf keeps the moves that are whole multiples of those in unit, which those of ids and times are not.
func (t Totals) MultiplesOf(unit Totals) map[string]int {
	multiples := map[string]int{}
	for name, one := range unit {
		if moved := t[name]; moved != nil {
			if times := new(big.Rat).Quo(moved, one); times.IsInt() {
				multiples[name] = int(times.Num().Int64())
			}
		}
	}
	return multiples
}
