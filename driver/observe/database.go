package observe

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/evidence"
)

// Sessions reads the rows of pg_stat_activity that meet a condition on $1.
// The connection must not be in a transaction, within which the view is frozen.
func Sessions(ctx context.Context, conn *pgx.Conn, condition, arg string) (*evidence.Sessions, error) {
	rows, _ := conn.Query(ctx, `
		select pid, coalesce(state, ''), coalesce(wait_event_type, ''), coalesce(wait_event, ''), coalesce(query, ''),
		       coalesce(round(extract(epoch from clock_timestamp() - state_change) * 1000), 0)::float8
		from pg_stat_activity where `+condition+` order by pid`, arg)
	list, err := pgx.CollectRows(rows, pgx.RowToStructByPos[evidence.Session])
	for i := range list {
		list[i].Query = MaskLiterals(list[i].Query)
	}
	return &evidence.Sessions{List: list}, err
}

const maxRows = 100_000

// Rows counts and hashes what a query selects for a key. The rows are not kept.
func Rows(ctx context.Context, conn *pgx.Conn, query, key string) (count int, digest string, err error) {
	// As untyped text, the key suits a uuid column as well as a text one.
	result := conn.PgConn().ExecParams(ctx, query, [][]byte{[]byte(key)}, nil, nil, nil)
	var hashes []string
	for len(hashes) <= maxRows && result.NextRow() {
		hashes = append(hashes, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", result.Values()))))
	}
	if _, err := result.Close(); err != nil {
		return 0, "", err
	}
	switch {
	case len(hashes) > maxRows:
		return 0, "", fmt.Errorf("it selects more than %d rows", maxRows)
	case len(hashes) == 0:
		return 0, "", nil
	}
	slices.Sort(hashes)
	// Salted with the key, which no bundle holds, so that the rows cannot be guessed from it.
	return len(hashes), fmt.Sprintf("%.8x", sha256.Sum256([]byte(key+strings.Join(hashes, "")))), nil
}
