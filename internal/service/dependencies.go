package service

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Ping is the query by which a service checks a connection.
const Ping = "select 1"

// HasDatabase reports whether the service was given one.
func HasDatabase() bool { return os.Getenv("DATABASE_URL") != "" }

// OpenPool makes a pool of that size with some connections already open.
func OpenPool(ctx context.Context, size, open int) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		return nil, err
	}
	config.MaxConns = int32(size)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := warm(ctx, pool, open); err != nil {
		pool.Close()
		return nil, fmt.Errorf("database: %w", err)
	}
	return pool, nil
}

func warm(ctx context.Context, pool *pgxpool.Pool, connections int) error {
	for range connections {
		conn, err := pool.Acquire(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		if _, err := conn.Exec(ctx, Ping); err != nil {
			return err
		}
	}
	return nil
}

// Pool is OpenPool, closed by a stop hook.
func (s *Service) Pool(size, open int) (*pgxpool.Pool, error) {
	pool, err := OpenPool(s.Life, size, open)
	if err == nil {
		s.OnStop("pool", func() error { pool.Close(); return nil })
	}
	return pool, err
}

// SQL gives a statement the names that its tables and columns have in this run.
func (s Spec) SQL(statement string) string { return s.Disguise.Names().Rename(statement) }

// Insert runs one statement that returns a row, in a transaction of its own.
func (s *Service) Insert(ctx context.Context, pool *pgxpool.Pool, statement, key string, qty int) (id int64, err error) {
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if s.ByHand {
			if _, err := tx.Exec(ctx, "select pg_sleep($1)", s.Hold.Seconds()); err != nil {
				return err
			}
		}
		return tx.QueryRow(ctx, s.SQL(statement), key, qty).Scan(&id)
	})
	return id, err
}

// Send calls the dependency. The caller closes the body.
func (s *Service) Send(ctx context.Context, method, path, body string) (*http.Response, error) {
	return s.send(ctx, method, path, body, http.Header{})
}

func (s *Service) send(ctx context.Context, method, path, body string, header http.Header) (*http.Response, error) {
	s.Log.Info("calling the dependency", "method", method, "path", path)
	req, err := http.NewRequestWithContext(ctx, method, os.Getenv("UPSTREAM_URL")+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	return http.DefaultClient.Do(req)
}

// Call calls the dependency and discards its answer.
func (s *Service) Call(ctx context.Context, method, path, body string) error {
	return discard(s.Send(ctx, method, path, body))
}

// CallOnce posts to the dependency under a key, by which that knows a repeat.
func (s *Service) CallOnce(ctx context.Context, path, key string) error {
	return discard(s.send(ctx, http.MethodPost, path, "", http.Header{"Idempotency-Key": {key}}))
}

func discard(resp *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return Status{http.StatusServiceUnavailable, "the dependency answered " + resp.Status}
	}
	return nil
}

// Backlog starts a stream with more than the driver reads of it.
func Backlog(w http.ResponseWriter) error {
	return Emit(w, strings.Repeat(strings.Repeat("x", 127)+"\n", 127)+"backlog")
}

// Emit sends one line of a stream.
func Emit(w http.ResponseWriter, line string) error {
	if _, err := io.WriteString(w, line+"\n"); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
