// Package postgres gives each service a place of its own on a real PostgreSQL server: the one the user
// names, or a private cluster that lasts as long as the Server.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// defaultPatience bounds a connection attempt or a quick statement.
const defaultPatience = 10 * time.Second

var errClosed = errors.New("the server has been closed")

// Server is a PostgreSQL server to make spaces on. Its methods are safe for concurrent use.
type Server struct {
	address  address
	run      runID
	spaces   atomic.Int64
	patience time.Duration
	cluster  *cluster  // nil on a given server
	lifeSign *pgx.Conn // nil on a private cluster
	pooled   bool      // behind a pooler that passes on no search path
	close    func() error

	turn   chan struct{} // held while using the fields below
	admin  *pgx.Conn
	closed bool
}

// NamesDatabase reports whether a variable may name someone's real data.
func NamesDatabase(name string) bool { return strings.HasPrefix(name, "PG") || name == "DATABASE_URL" }

// ScrubEnvironment unsets those variables, which pgx reads even when it is given a full URL.
func ScrubEnvironment() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); NamesDatabase(name) {
			os.Unsetenv(name)
		}
	}
}

// Open connects to the server at url or, if url is empty, starts a private cluster. ctx bounds only
// the opening. The errors of this package are one line and hold no password.
func Open(ctx context.Context, url string) (*Server, error) {
	return open(ctx, url, defaultSetup())
}

func open(ctx context.Context, url string, setup setup) (*Server, error) {
	ScrubEnvironment()
	s := &Server{run: newRunID(), patience: setup.patience, turn: make(chan struct{}, 1)}
	s.close = sync.OnceValue(s.shutDown)
	var err error
	if url == "" {
		err = s.explain("start a private PostgreSQL", s.openPrivate(ctx, setup))
	} else {
		err = s.openGiven(ctx, url)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) openPrivate(ctx context.Context, setup setup) (err error) {
	if s.cluster, err = startCluster(ctx, setup); err != nil {
		return err
	}
	s.address = s.cluster.address(s.cluster.template.password)
	password := newPassword()
	return s.administer(ctx, s.patience, func(ctx context.Context, conn *pgx.Conn) error {
		s.address = s.cluster.address(password)
		_, err := conn.Exec(ctx, fmt.Sprintf("alter role %s password '%s'", superuser, verifier(password)))
		return err
	})
}

// Close removes a private cluster, or drops this run's remaining spaces from a given server.
// It may be called again.
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	var err error
	if s.cluster != nil {
		err = s.cluster.close()
	}
	if s.lifeSign != nil {
		err = s.explain("clean up PostgreSQL", s.dropLeftovers(context.Background(), ofThisRun))
		hangUp(s.lifeSign)
	}
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.closed = true
	if s.admin != nil {
		hangUp(s.admin)
	}
	return err
}

// administer calls do with the connection that makes and drops spaces, and ends within limit.
// Once begun, do is not interrupted by ctx: a cancelled CREATE may still commit, after the cleaning up.
func (s *Server) administer(ctx context.Context, limit time.Duration, do func(context.Context, *pgx.Conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	deadline := time.Now().Add(limit)
	waiting, stopWaiting := context.WithDeadline(ctx, deadline)
	defer stopWaiting()
	err := s.takeTurn(waiting)
	if err == nil {
		defer func() { <-s.turn }()
		working, stopWorking := context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer stopWorking()
		err = do(working, s.admin)
	}
	if err != nil && !time.Now().Before(deadline) {
		return fmt.Errorf("the server did not answer within %s", limit)
	}
	return err
}

func (s *Server) takeTurn(ctx context.Context) (err error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.closed {
		err = errClosed
	} else if s.admin == nil || s.admin.IsClosed() {
		s.admin, err = s.connectAsOwner(ctx)
	}
	if err != nil {
		<-s.turn
	}
	return err
}

// connectAsOwner opens a connection that may idle for the whole run.
func (s *Server) connectAsOwner(ctx context.Context) (*pgx.Conn, error) {
	conn, err := s.connect(ctx, s.address, "diaglab")
	if err != nil || s.cluster != nil || majorVersion(conn) < 14 {
		return conn, err
	}
	if _, err := conn.Exec(ctx, "set idle_session_timeout = 0"); err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

func (s *Server) connect(ctx context.Context, to address, applicationName string) (*pgx.Conn, error) {
	config, err := to.with("application_name", applicationName).config()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	return pgx.ConnectConfig(ctx, config)
}

func majorVersion(conn *pgx.Conn) (major int) {
	_, _ = fmt.Sscanf(conn.PgConn().ParameterStatus("server_version"), "%d", &major)
	return major
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed either way
}
