package postgres

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/internal/testneed"
)

const shopSchema = `
create extension citext;
create schema sales authorization keeper;
create type sales.state as enum ('new', 'paid');
create table sales.orders (id serial primary key, key citext unique, note text, state sales.state default 'new');
create table public.lines (order_id int references sales.orders);
create function sales.keep() returns trigger language plpgsql as $$ begin return new; end $$;
create trigger keep before insert on sales.orders for each row execute function sales.keep();
create materialized view sales.totals as select count(*) from sales.orders;
create policy mine on sales.orders to reader using (true);
create publication changes for all tables;
comment on policy mine on sales.orders is 'it''s; mine';
alter table sales.orders owner to keeper;
alter default privileges for role keeper grant select on tables to reader;
grant select on sales.orders to reader;
revoke all on function sales.keep from public;
insert into sales.orders (key, note) values ('a', E'é\t;''\n\\.\n\\restrict'), ('b', null);
insert into lines values (1);
select lo_from_bytea(0, 'large')`

// dumpsOfShop returns what the pg_dump beside the server writes with each set of flags.
func dumpsOfShop(t *testing.T, s *Server) map[string]string {
	t.Helper()
	pgDump := testneed.Program(t, filepath.Join(s.cluster.binaries.dir, "pg_dump"), "pg_dump")
	source := mustMake(t, s.NewDatabase)
	mustExec(t, mustConnect(t, source), "create role keeper; create role reader;"+shopSchema)
	dumps := map[string]string{}
	for _, flags := range []string{
		"", "--schema-only", "--inserts --quote-all-identifiers", "--clean", "--create --clean --if-exists",
		"--use-set-session-authorization", "--schema-only --schema=public --exclude-table=lines",
	} {
		dump, err := exec.CommandContext(t.Context(), pgDump, append(strings.Fields(flags), source.URL)...).CombinedOutput()
		if err != nil {
			t.Fatalf("pg_dump %s: %v: %s", flags, err, dump)
		}
		dumps[flags] = string(dump)
	}
	dumps["with CRLF"] = strings.ReplaceAll(dumps[""], "\n", "\r\n")
	return dumps
}

func wantDumpsApply(t *testing.T, dumps map[string]string, s *Server) {
	t.Helper()
	for flags, dump := range dumps {
		space := mustMake(t, s.NewDatabase)
		if err := space.Apply(t.Context(), dump); err != nil {
			t.Errorf("pg_dump %s: %v", flags, err)
			continue
		}
		service := dial(t, space.URL)
		if !strings.Contains(flags, "--schema-only") {
			if id := ask[int](t, service, "insert into sales.orders (key) values ('c') returning id"); id != 3 {
				t.Errorf("pg_dump %s: the next id is %d", flags, id)
			}
			if note := ask[string](t, service, "select note from sales.orders join lines on id = order_id"); note != "é\t;'\n\\.\n\\restrict" {
				t.Errorf("pg_dump %s: the note is %q", flags, note)
			}
		}
		check(t, space.Drop(t.Context()))
	}
}

func TestDumpsApplyOnAnotherServer(t *testing.T) {
	dumps := dumpsOfShop(t, mustOpen(t, ""))
	t.Run("superuser", func(t *testing.T) { wantDumpsApply(t, dumps, mustOpen(t, "")) })
	t.Run("ordinary role", func(t *testing.T) { wantDumpsApply(t, dumps, mustOpen(t, sharedServer(t, "createdb"))) })
}

func TestScriptsApply(t *testing.T) {
	s := mustOpen(t, "")
	// Each leaves one row in t.
	for name, script := range map[string]string{
		"outside a transaction": `create table t as select 1 a; create unique index concurrently i on t (a); vacuum t; drop index concurrently i`,
		"a new enum value":      `create type e as enum (); alter type e add value 'a'; create table t as select 'a'::e`,
		"one transaction": `create table t (a int primary key, b int references t initially deferred); lock t;
			insert into t values (1, 2); update t set a = 2`,
		"its own transactions": `create table t as select 1; begin; delete from t; rollback`,
		"a newer pg_dump":      `SET transaction_timeout = 0; SET default_tablespace = fast; create table t as select 1`,
		"a role that exists":   `create role r; create table t as select 1; grant select on t to r; set role r; table t`,
		"CSV with no end mark": "create table t (a text); COPY t FROM STDIN (format csv); -- rows\n\"a;\nb\"",
	} {
		space := mustMake(t, s.NewDatabase)
		if err := space.Apply(t.Context(), script); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if rows := ask[int](t, mustConnect(t, space), "select count(*) from t"); rows != 1 {
			t.Errorf("%s: %d rows", name, rows)
		}
	}
}

func TestScriptErrorsNameTheirLine(t *testing.T) {
	space := mustMake(t, mustOpen(t, "").NewDatabase)
	const start = "\\restrict k\ncreate table t (a int unique);\ncopy t from stdin;\n1\n\\.\n"
	for rest, want := range map[string]string{
		"select 'éééééééé',\nnope\n;":        `line 7: ERROR: column "nope"`,
		"\ninsert into t\nvalues (1);":       "line 7: ERROR: duplicate key",
		"copy t\nfrom stdin;\n2\nx\n\\.\n":   "line 9: ERROR: invalid input",
		"grant select on absent to public;":  `line 6: ERROR: relation "absent"`,
		"select 1;\n/* open\ndrop table t;":  "line 7: ERROR: unterminated",
		"copy t from stdin; select 1;\n\\.":  "line 6: COPY FROM STDIN must end its line",
		"\\i other.sql\n":                    `line 6: only psql knows \i;`,
		"\\connect postgres\ndrop table t;":  `line 6: only psql knows \connect;`,
		"alter system set work_mem = '1MB';": "line 6: ERROR: ALTER SYSTEM cannot run",
	} {
		wantError(t, space.Apply(t.Context(), start+rest), want)
	}
}

func TestScriptSparesTheDatabaseThatItNames(t *testing.T) {
	url := sharedServer(t, "createdb")
	user := dial(t, url)
	const state = "select d::text from pg_database d where datname = 'elsewhere'"
	before := ask[string](t, user, state)
	check(t, mustMake(t, mustOpen(t, url).NewDatabase).Apply(t.Context(), `
		DROP DATABASE elsewhere; CREATE DATABASE elsewhere; ALTER DATABASE elsewhere CONNECTION LIMIT = 1;
		\connect elsewhere
		REVOKE CONNECT,TEMPORARY ON DATABASE elsewhere FROM PUBLIC;`))
	if after := ask[string](t, user, state); after != before {
		t.Errorf("the database went from %s to %s", before, after)
	}
}
