package observe

import (
	"context"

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
