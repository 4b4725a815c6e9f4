package postgres

import (
	"slices"
	"strings"
	"testing"
)

// wholeStatements each hold a semicolon, quote or keyword that must not end or prolong them.
var wholeStatements = []string{
	`select 'a;''b', 'c\';`,
	`select E'a\';b''\';', date'\';`,
	`select 1 as "a;""b'";`,
	`select $$;'$$, $é1$ $$; $é1$, 1 as a$b$;`,
	"select /* ; /* ' */ ; */ 1 -- ;'\n;",
	"select '\n\\restrict x\n';",
	`prepare p as select $1;`,
	`create rule r as on insert to t do (select 1; select 2);`,
	`create function f() returns int begin atomic select case when true then 1 end as end; select t.case from t; end;`,
	`begin;`,
	`copy (select 1 from stdin) to stdout;`,
}

func TestSplitKeepsStatementsWhole(t *testing.T) {
	statements, err := split("\\restrict k\r\n;-- it's\n" + strings.Join(wholeStatements, "\n") + "\n\\unrestrict k\n/* end */")
	check(t, err)
	var got []string
	for _, s := range statements {
		got = append(got, s.sql)
	}
	if !slices.Equal(got, wholeStatements) {
		t.Errorf("got:\n%s", strings.Join(got, "\n---\n"))
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range append(wholeStatements, "copy t from stdin;\n1\n\\.\nselect 1", "\\", "/*/", "e'\\", "create database a;\n\\c a\n") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		statements, _ := split(script)
		lines := strings.Split(script, "\n")
		for _, s := range statements {
			if first, _, _ := strings.Cut(s.sql, "\n"); !strings.Contains(lines[s.line-1], first) {
				t.Errorf("%q is not on line %d", s.sql, s.line)
			}
			if again, err := split(s.sql); err != nil || len(again) != 1 || again[0].outline != s.outline {
				t.Errorf("%q alone splits into %+v, %v", s.sql, again, err)
			}
		}
	})
}
