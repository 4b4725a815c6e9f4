package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// ConnectReadOnly opens a connection to someone's own database, on which the
// server refuses any write. Unlike Open, it makes and sweeps nothing.
func ConnectReadOnly(ctx context.Context, url string) (*pgx.Conn, error) {
	ScrubEnvironment()
	to, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	s := &Server{address: to, patience: defaultPatience}
	options := to.get("options") + " -cdefault_transaction_read_only=on"
	conn, err := s.connect(ctx, to.with("options", options), "diaglab capture")
	return conn, s.explain("connect to "+Redact(url), err)
}
