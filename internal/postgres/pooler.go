package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const protocolViolation = "08P01" // PgBouncer's code for any refusal

// heldByNoClient selects the sessions that PgBouncer has yet to hand out, or has taken back.
const heldByNoClient = "state = 'idle' and query in ('', 'DISCARD ALL')"

var errSharedSessions = errors.New("a pooler shares sessions between clients, so they cannot be counted: " +
	"connect directly, or set pool_mode = session")

func refusesOptions(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == protocolViolation && strings.Contains(refusal.Message, "startup parameter")
}

// findPooler notes whether a pooler refuses or drops the search path in a URL, and turns down one that shares sessions.
func (s *Server) findPooler(ctx context.Context, first *pgx.Conn) error {
	firstPID, _, err := sessionOf(ctx, first)
	if err != nil || firstPID == first.PgConn().PID() { // a pooler makes up the id that it tells a client
		return err
	}
	const trial = "diaglab"
	second, err := s.connect(ctx, s.address.inSchema(trial), trial)
	if refusesOptions(err) {
		second, err = s.connect(ctx, s.address, trial)
	}
	if err != nil {
		return err
	}
	defer hangUp(second)
	secondPID, searchPath, err := sessionOf(ctx, second)
	if secondPID == firstPID {
		return errSharedSessions
	}
	s.pooled = searchPath != trial
	return err
}

// sessionOf prepares no statement, which would stay behind in a shared session.
func sessionOf(ctx context.Context, conn *pgx.Conn) (pid uint32, searchPath string, err error) {
	err = conn.QueryRow(ctx, "select pg_backend_pid(), current_setting('search_path')", pgx.QueryExecModeExec).Scan(&pid, &searchPath)
	return pid, searchPath, err
}

// reachThroughPooler checks that the pooler serves a database that was made after it started.
func (sp *Space) reachThroughPooler(ctx context.Context) error {
	conn, err := sp.Connect(ctx)
	if err != nil {
		return fmt.Errorf(`%w; connect directly, or give PgBouncer an entry "* = host=..." under [databases]`, err)
	}
	hangUp(conn)
	return nil
}
