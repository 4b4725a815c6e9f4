package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/diaglab/diaglab/internal/lazy"
)

// Patterns over a statement's outline.
var (
	// These reach beyond the space: on a given server, the database that a dump names may be the real one.
	leftOut = lazy.Regexp(`^((create|alter|drop|comment on) (database|subscription)|(grant|revoke|security label) (.* )?on database) [^.]`)
	// These cannot run in a transaction, start their own, or must be committed before they are of use.
	standsAlone = lazy.Regexp(`^(begin|start|vacuum|reindex|cluster|(create (unique )?|drop )index concurrently|` +
		`alter table .* detach partition .* concurrently|alter type .* add value)\b`)
)

const (
	undefinedObject   = "42704"
	undefinedTable    = "42P01"
	undefinedFunction = "42883"
	undefinedSchema   = "3F000"
	duplicateSchema   = "42P06"
	invalidValue      = "22023"
)

// excuses are the failures that come only from a dump being of another server, with other roles, objects and settings.
var excuses = []struct {
	statements func() *regexp.Regexp
	codes      []string
}{
	{
		lazy.Regexp(`^(grant|revoke|alter default privileges|alter .* owner to|set session authorization|(create|alter) publication|` +
			`comment on (extension|schema|policy|publication)|security label|set (transaction_timeout|default_tablespace))\b`),
		[]string{undefinedObject, insufficientPrivilege, invalidValue},
	},
	{lazy.Regexp(`^create policy .* to `), []string{undefinedObject}},
	{lazy.Regexp(`^create schema "?public"?$`), []string{duplicateSchema}},
	{
		lazy.Regexp(`^(drop|alter (foreign )?table .* drop (constraint|default)|select pg_catalog \. lo_unlink)\b`),
		[]string{undefinedObject, undefinedTable, undefinedFunction, undefinedSchema},
	},
	{lazy.Regexp(`^select \* from pg_catalog \. pg_restore_\w+_stats `), []string{undefinedFunction}},
}

// Apply runs a SQL script, such as pg_dump writes, in the space. An error names its line.
// The script has a connection to itself, so its settings end with it.
func (sp *Space) Apply(ctx context.Context, script string) error {
	statements, err := split(script)
	if err != nil {
		return err
	}
	conn, err := sp.Connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	session := session{conn.PgConn()}
	for _, s := range statements {
		if leftOut().MatchString(s.outline) {
			continue
		}
		if err := session.setTransaction(ctx, !standsAlone().MatchString(s.outline)); err != nil {
			return fmt.Errorf("before line %d: %w", s.line, err)
		}
		if err := session.try(ctx, s); err != nil {
			// For an unclosed quote, the server's message holds the rest of the script.
			message, _, _ := strings.Cut(err.Error(), "\n")
			return &failure{message: fmt.Sprintf("line %d: %s", s.lineOf(err), message), cause: err}
		}
	}
	return session.setTransaction(ctx, false)
}

// A session keeps statements in one transaction where it can, since a script may rely on SET LOCAL or a deferred constraint.
type session struct{ conn *pgconn.PgConn }

func (c session) exec(ctx context.Context, sql string) error { return c.conn.Exec(ctx, sql).Close() }

func (c session) inTransaction() bool { return c.conn.TxStatus() != 'I' }

func (c session) setTransaction(ctx context.Context, open bool) error {
	switch {
	case open == c.inTransaction():
		return nil
	case open:
		return c.exec(ctx, "begin")
	}
	return c.exec(ctx, "commit")
}

// try runs a statement, and passes over a failure that has an excuse.
func (c session) try(ctx context.Context, s statement) error {
	if copiesIn().MatchString(s.outline) {
		_, err := c.conn.CopyFrom(ctx, strings.NewReader(s.rows), s.sql)
		return err
	}
	excused := s.excusedCodes()
	if excused == nil || !c.inTransaction() {
		return c.exec(ctx, s.sql)
	}
	if err := c.exec(ctx, "savepoint diaglab"); err != nil {
		return err
	}
	err := c.exec(ctx, s.sql)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains(excused, refusal.Code) {
		err = c.exec(ctx, "rollback to diaglab")
	}
	if err != nil {
		return err
	}
	return c.exec(ctx, "release diaglab")
}

func (s statement) excusedCodes() []string {
	for _, excuse := range excuses {
		if excuse.statements().MatchString(s.outline) {
			return excuse.codes
		}
	}
	return nil
}

var failedRow = lazy.Regexp(`(?m)^COPY .*?, line (\d+)`)

// lineOf finds the line of the script that the server blames, or else the statement's first.
func (s statement) lineOf(err error) int {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return s.line
	}
	if match := failedRow().FindStringSubmatch(refusal.Where); match != nil && s.rows != "" {
		row, _ := strconv.Atoi(match[1])
		return s.line + strings.Count(s.sql, "\n") + row
	}
	characters := []rune(s.sql)
	before := characters[:min(max(int(refusal.Position)-1, 0), len(characters))]
	return s.line + strings.Count(string(before), "\n")
}
