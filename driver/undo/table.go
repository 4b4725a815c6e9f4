package undo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// $1 is false if only the current schema is ours.
const tablesQuery = `
	select c.oid::regclass::text, quote_literal(c.oid::regclass::text), format('%I.%I', n.nspname, c.relname), n.nspname || '.' || c.relname,
		coalesce(pg_partition_root(c.oid), c.oid)::text, c.relhastriggers or c.relhasrules, coalesce((
		select string_agg(format('select setval(%s, %s) where coalesce(pg_sequence_last_value(%1$s), 0) < %2$s',
			seqrelid, coalesce(pg_sequence_last_value(seqrelid), 0)), ' union all ')
		from pg_depend join pg_sequence on seqrelid = objid
		where classid = 'pg_class'::regclass and refclassid = classid and refobjid = c.oid and seqincrement > 0), ''), coalesce((
		select json_agg(json_build_object(
			'Name', attname, 'Quoted', quote_ident(attname), 'Type', coalesce(nullif(t.typbasetype, 0), t.oid)::regtype::text, 'Time', typcategory = 'D',
			'Number', typcategory = 'N' and attidentity = '',
			'Generated', attgenerated <> '', 'Key', exists (select from pg_constraint where conrelid = c.oid and contype = 'p' and attnum = any (conkey)),
			'Target', (select json_build_object('Table', coalesce(pg_partition_root(confrelid), confrelid)::text, 'Column', f.attname)
				from pg_constraint join pg_attribute f on f.attrelid = confrelid and f.attnum = confkey[1]
				where conrelid = c.oid and contype = 'f' and conkey = array[a.attnum] limit 1)) order by attnum)
		from pg_attribute a join pg_type t on t.oid = atttypid where attrelid = c.oid and attnum > 0 and not attisdropped), '[]')
	from pg_class c join pg_namespace n on n.oid = c.relnamespace
	where c.relkind = 'r' and c.relpersistence <> 't' and n.nspname !~ '^pg_' and n.nspname <> 'information_schema' and ($1 or n.nspname = current_schema())
	  and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')`

// indirectQuery lists the names through which a statement can reach a table without naming it.
const indirectQuery = `
	select name from (select relname::text as name, relnamespace as space from pg_class where relkind in ('v', 'p')
		union select proname, pronamespace from pg_proc p where prorettype <> 'trigger'::regtype and not exists (select from pg_depend where objid = p.oid and deptype = 'e')) named
	where space::regnamespace::text !~ '^(pg_|information_schema)'`

type table struct {
	// Name is as a user would write it, Literal the same as an SQL string, and Quoted has the schema too.
	Name, Literal, Quoted string
	// Bare is its schema and name as an error gives them. Root is Name, or for a partition that of the whole table.
	Bare, Root string
	Triggers   bool
	// Resume is a query that takes its sequences back to where they began, if a TRUNCATE has restarted them.
	Resume  string
	Columns []column
	// ageless is set once a constraint has refused to have its times put back.
	ageless bool
}

type column struct {
	Name, Quoted, Type           string
	Time, Number, Generated, Key bool
	// Target is what its foreign key points to.
	Target struct{ Table, Column string }
}

func listTables(ctx context.Context, conn *pgx.Conn, whole bool) ([]*table, error) {
	rows, _ := conn.Query(ctx, tablesQuery, whole)
	return pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[table])
}

// Indirect lists the views, partitioned tables and functions.
func (l *Log) Indirect(ctx context.Context) ([]string, error) {
	rows, _ := l.conn.Query(ctx, indirectQuery)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// list joins what each column gives, passing over the empty ones.
func (t *table) list(of func(column) string) string {
	var parts []string
	for _, c := range t.Columns {
		if part := of(c); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

func only(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// given is the row whose text is $1, as a table.
func (t *table) given() string { return "unnest(array[$1::text::" + t.Quoted + "])" }

// isRow is the condition that selects the row whose text is $1.
func (t *table) isRow() string {
	if key := t.list(func(c column) string { return only(c.Key, c.Quoted) }); key != "" {
		return fmt.Sprintf("(%s) = (select %[1]s from %s)", key, t.given())
	}
	return "ctid = (select ctid from only " + t.Quoted + " diaglab_same where (diaglab_same.*)::text = $1::text limit 1)"
}

func (t *table) insert() string {
	stored := t.list(func(c column) string { return only(!c.Generated, c.Quoted) })
	return fmt.Sprintf("insert into %s %s overriding system value select %s from %s", t.Quoted, only(stored != "", "("+stored+")"), stored, t.given())
}

// earlier is the assignments that put a row's recent times back. Leases are shorter than that, and keys are kept for longer.
func (t *table) earlier() string {
	return t.list(func(c column) string {
		switch {
		case t.ageless || c.Generated || c.Key:
		case c.Time && strings.HasPrefix(c.Type, "timestamp"):
			return fmt.Sprintf(stampEarlier, c.Quoted)
		case c.Number && slices.Contains([]string{"integer", "bigint", "numeric", "double precision"}, c.Type):
			return fmt.Sprintf(unixEarlier, c.Quoted)
		}
		return ""
	})
}

const stampEarlier = `%[1]s = %[1]s - case when %[1]s between now() - interval '1 day' and now() + interval '1 day' then interval '10 minutes' else '0' end`

// unixEarlier takes a number for a time if it is within a day of now, in seconds or milliseconds.
const unixEarlier = `%[1]s = %[1]s - case when abs(%[1]s::float8 - extract(epoch from now())) < 86400 then 600
	when abs(%[1]s::float8 / 1000 - extract(epoch from now())) < 86400 then 600000 else 0 end`
