package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// ConnectReadOnly opens a connection to someone's own database, on which the server refuses any
// write unless a pooler drops that setting. Unlike Open, it makes and sweeps nothing.
func ConnectReadOnly(ctx context.Context, url string) (*pgx.Conn, error) {
	ScrubEnvironment()
	to, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	// A pooler may hand this session on to other clients, so it must keep no prepared statement and no SET.
	to = to.with("default_query_exec_mode", "exec")
	s := &Server{address: to, patience: defaultPatience}
	const name = "diaglab capture"
	conn, err := s.connect(ctx, to.with("options", to.get("options")+" -cdefault_transaction_read_only=on"), name)
	if refusesOptions(err) {
		conn, err = s.connect(ctx, to, name)
	}
	return conn, s.explain("connect to "+Redact(url), err)
}
