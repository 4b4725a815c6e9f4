package undo

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

const shop = `
	create table users (id int primary key, name text unique);
	create table orders (id int primary key, owner int references users on update cascade on delete cascade, at timestamptz default now());
	create table lines (ord int references orders on update cascade on delete set null, n int);
	create table audit (what text, at timestamptz);
	create function audit() returns trigger language plpgsql as $$ begin insert into audit values (tg_op, now()); return null; end $$;
	create trigger audit after insert or update or delete on orders for each row execute function audit();
	create function mark() returns trigger language plpgsql as $$ begin new.name = new.name || '!'; return new; end $$;
	create trigger mark before insert or update on users for each row execute function mark();
	insert into users values (1, 'a'), (2, 'b'), (3, null);
	insert into orders values (1, 1), (2, 1), (3, 2);
	insert into lines values (1, 1), (1, 1), (2, null), (null, null);`

func TestResetUndoesAnyWrites(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		check(t, seed.Value.Set("1"))
	}
	d := newDatabase(t, shop)
	statement := rapid.Custom(func(t *rapid.T) string {
		number := rapid.Map(rapid.IntRange(1, 5), func(n int) string { return fmt.Sprint(n) })
		return strings.NewReplacer("A", number.Draw(t, "A"), "B", number.Draw(t, "B")).Replace(rapid.SampledFrom([]string{
			"insert into users values (A, 'B') on conflict (id) do update set name = excluded.name",
			"insert into orders values (A, B)", "insert into lines values (A, B), (A, B)",
			"update users set id = A where id = B", "update orders set id = A where id = B", "update orders set owner = A", "update lines set n = A where ord = B",
			"delete from users where id = A", "delete from orders where id > A", "delete from lines where ctid = (select min(ctid) from lines)",
			"truncate users cascade", "truncate lines, audit",
			"begin", "commit", "rollback", "savepoint s", "rollback to s",
		}).Draw(t, "statement"))
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, sql := range append(rapid.SliceOfN(statement, 1, 15).Draw(t, "statements"), "commit") {
			_, err := d.service.Exec(t.Context(), sql)
			if _, refused := errors.AsType[*pgconn.PgError](err); !refused {
				check(t, err)
			}
		}
		if d.rows(t) == d.start {
			same(t, "the state of the starting rows", d.state(t).String(), "nothing")
		}
		if rapid.Bool().Draw(t, "ages") {
			check(t, d.Age(t.Context()))
		}
		d.reset(t)
	})
}

func TestAwkwardTables(t *testing.T) {
	shapes := []struct{ schema, write, state string }{
		{"create table twins (a int); insert into twins values (1), (1), (null), (null)",
			"delete from twins where ctid = '(0,1)'; insert into twins values (null)", "1 row added to twins, 1 row removed from twins"},
		{"create table pairs (a int, b text, c int, primary key (b, a)); insert into pairs values (1, 'x', 0), (2, 'x', 0), (1, '', 0)",
			"update pairs set c = 1 where a = 1", "2 rows changed in pairs (c)"},
		{"create table covered (a int, b int, primary key (a) include (b)); insert into covered values (1, 1)",
			"update covered set b = null", "1 row changed in covered (b)"},
		{"create table made (id int generated always as identity primary key, a int, b int generated always as (a * 2) stored); insert into made (a) values (1)",
			"update made set a = 2", "1 row changed in made (a, b)"},
		{`create schema "Other One"; create table "Other One"."It's 100%s" ("Id" int primary key, "a ""b" text, "select" int, old int, content int); insert into "Other One"."It's 100%s" values (1)`,
			`update "Other One"."It's 100%s" set "a ""b" = ''`, `1 row changed in "Other One"."It's 100%s" (a "b)`},
		{`create table "order" (id int primary key); create table money (money money); insert into "order" values (1); insert into money values (1.5)`,
			`delete from "order"; truncate public.money`, `1 row removed from "order", 1 row removed from money`},
		{`create type mood as enum ('a b', 'c'); create domain positive as int not null check (value > 0); create type pair as (a text, b int[]);
			create table kinds (a text[], b json, c jsonb, d bytea, e mood, f positive, g float8, h float4, i numeric, j pair, k point, l xml, m text);
			insert into kinds values ('[2:3]={"a,\\\"",null}', '{"b": 1,  "a": "\n"}', '{"a": 1.0}', '\x00ff5c', 'a b', 1, 0.1::float8 + 0.2, '-0', 1.10, ('(', '{1}'), '(1,2)', '<a/>b', e' "\\\n)'),
				('{}', 'null', null, '', 'c', 2, 'nan', 'infinity', 'nan', (null, null), null, null, '')`,
			"update kinds set f = 3", "2 rows added to kinds, 2 rows removed from kinds"},
		{"create table dropped (a int, b int primary key, c int, d int); insert into dropped values (1, 2, 3, 4); alter table dropped drop a, drop c, add e int default 5",
			"update dropped set d = 0", "1 row changed in dropped (d)"},
		{"create table empty (); insert into empty select from generate_series(1, 2)", "delete from empty; insert into empty default values", "1 row removed from empty"},
		{`create table parted (id int primary key) partition by range (id); create table low partition of parted for values from (0) to (10);
			create table high partition of parted default; insert into parted values (1), (2)`,
			"update parted set id = 11 where id = 1", "1 row added to high, 1 row removed from low"},
		{"", "truncate parted", "2 rows removed from low"},
		{"create table parent (id int primary key); create table child (a int) inherits (parent); insert into parent values (1); insert into child values (1, 1)",
			"truncate parent", "1 row removed from parent, 1 row removed from child"},
		{"create table counted (id serial primary key); insert into counted default values", "truncate counted restart identity", "1 row removed from counted"},
		{`create table times (a timestamptz, b date, c interval, d float8, e bytea, f regclass, g int);
			insert into times values ('2020-02-03 04:05:06.789+00', '2020-02-03', '-1 day -2 hours', 0.1::float8 + 0.2, '\x00ff', 'twins', 0)`,
			`set local timezone = 'Asia/Kolkata'; set local datestyle = 'SQL, DMY'; set local intervalstyle = sql_standard; set local extra_float_digits = -3;
			set local bytea_output = escape; set local search_path = ''; update public.times set g = 1`, "1 row added to times, 1 row removed from times"},
		{"grant all on twins to pg_monitor", "set local role pg_monitor; truncate twins; insert into twins values (1)", "3 rows removed from twins"},
	}
	var schema string
	for _, shape := range shapes {
		schema += shape.schema + ";"
	}
	d := newDatabase(t, schema)
	for _, shape := range shapes {
		t.Run(shape.state, func(t *testing.T) {
			defer d.reset(t)
			d.run(t, shape.write)
			same(t, "the state", d.state(t).String(), shape.state)
		})
	}
	d.run(t, "insert into counted default values")
}

func TestTheServiceSeesNoDifference(t *testing.T) {
	d := newDatabase(t, "create table t (id serial)")
	d.service = d.reader
	d.run(t, "select setval('t_id_seq', 40); set timezone = 'Asia/Kolkata'; insert into t default values")
	same(t, "the session", d.ask(t, "select concat_ws(' ', lastval(), current_schema(), current_setting('timezone'))"), "41 public Asia/Kolkata")
}

func TestAge(t *testing.T) {
	d := newDatabase(t, `create table leases (id int primary key, until timestamptz, other timestamp, never timestamptz);
		create table days (at timestamp) partition by range (at); create table today partition of days for values from (now()) to (maxvalue);
		insert into leases values (1, current_date + time '12:00')`)
	d.run(t, "insert into leases values (2, current_date + time '12:00', current_date + time '13:00', '2020-01-01'); insert into days values (now())")
	before := fmt.Sprintf("%#v", d.state(t))
	check(t, d.Age(t.Context()))
	same(t, "the times", d.ask(t, "select string_agg(concat_ws(' ', until::time, other::time, never), ', ' order by id) from leases"), "12:00:00, 11:50:00 12:50:00 2020-01-01 00:00:00+00")
	if after := d.state(t); len(after) != 2 || !strings.Contains(before, fmt.Sprintf("%#v", after[0])) || !strings.Contains(before, fmt.Sprintf("%#v", after[1])) {
		t.Errorf("the state went from %s to %#v", before, after)
	}
	d.reset(t)
}

func TestResetWaitsForAWriter(t *testing.T) {
	d := newDatabase(t, shop)
	d.run(t, "begin; delete from users")
	reset := make(chan error)
	go func() { reset <- d.Reset(t.Context()) }()
	proctest.Eventually(t, "Reset waits", func() bool { return d.ask(t, "select count(*)::text from pg_locks where not granted") == "1" })
	d.run(t, "commit")
	check(t, <-reset)
	same(t, "the rows", d.rows(t), d.start)
}

func TestTheLogStillWorksAfterAFailedAge(t *testing.T) {
	d := newDatabase(t, "create domain recent as timestamp check (value >= now() - interval '5 minutes'); create table t (at recent)")
	d.run(t, "insert into t values (now())")
	if d.Age(t.Context()) == nil {
		t.Fatal("Age broke a check")
	}
	d.reset(t)
}

func TestPlainRole(t *testing.T) {
	host := newDatabase(t, "create user plain password 'pw'")
	address, err := url.Parse(host.url)
	check(t, err)
	host.run(t, "grant create on database "+address.Path[1:]+" to plain")
	address.User = url.UserPassword("plain", "pw")
	given, err := postgres.Open(t.Context(), address.String())
	check(t, err)
	t.Cleanup(func() { given.Close() })
	watch := func(t *testing.T, schema string) (*database, error) {
		space, err := given.NewSchema(t.Context())
		check(t, err)
		return watchSpace(t, space, schema, false)
	}
	for name, schema := range map[string]string{
		"foreign keys": "create table t (id int primary key, parent int references t)",
		"rules":        "create table t (id int); create rule keep as on delete to t do instead nothing",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := watch(t, schema); !strings.Contains(fmt.Sprint(err), name) || !strings.Contains(fmt.Sprint(err), "use a superuser") {
				t.Errorf("the error is %v", err)
			}
		})
	}
	d, err := watch(t, "create table t (id int primary key, at timestamptz); insert into t values (1), (2)")
	check(t, err)
	d.run(t, "update t set at = now() where id = 1; delete from t where id = 2")
	check(t, d.Age(t.Context()))
	same(t, "the state", d.state(t).String(), "1 row changed in t (at), 1 row removed from t")
	d.reset(t)
}
