package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	driverSuffix          = "_driver" // of the application name of the driver's own connections
	insufficientPrivilege = "42501"
	empty                 = "template0"
)

// Space is a schema or a database that one service has to itself. The fields are what the service is given.
type Space struct {
	URL, Host, Port, User, Password, Database string

	server  *Server
	address address
	config  *pgx.ConnConfig
	object  object
}

// An object is a schema or a database of diaglab's. Its name needs no quoting.
type object struct {
	Name     string
	Database bool
}

// NewSchema makes an empty schema. The space's URL sets search_path and application_name.
// Behind a pooler that would lose the search path, it makes a database instead.
func (s *Server) NewSchema(ctx context.Context) (*Space, error) {
	if s.pooled {
		return s.NewDatabase(ctx)
	}
	o := object{Name: s.newName()}
	err := s.administer(ctx, s.patienceWith(o), func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, fmt.Sprintf("create schema %s; comment on schema %[1]s is '%s'", o.Name, schemaMarker))
		return err
	})
	if err != nil {
		return nil, s.explain("create a PostgreSQL schema", needs("CREATE on the database", err))
	}
	return s.space(o, s.address.inSchema(o.Name))
}

// NewDatabase makes an empty database, with a URL that any client library accepts.
func (s *Server) NewDatabase(ctx context.Context) (*Space, error) {
	// A session in template1 would block the copy; template0 admits none.
	return s.copyDatabase(ctx, empty)
}

// Copy makes a database like the space, which must be one. Whoever is connected to the space is put out.
func (sp *Space) Copy(ctx context.Context) (*Space, error) {
	return sp.server.copyDatabase(ctx, sp.object.Name)
}

// copySettings makes up for CREATE DATABASE, which leaves out what ALTER DATABASE has set in its template.
const copySettings = `do $$ declare setting text; begin
	for setting in select unnest(setconfig) from pg_db_role_setting join pg_database on oid = setdatabase
		where datname = '%s' and (setrole = 0 or pg_get_userbyid(setrole) = session_user) order by setrole loop
		perform set_config(split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1), true);
		execute format('alter database %s set %%I from current', split_part(setting, '=', 1));
	end loop;
end $$`

func (s *Server) copyDatabase(ctx context.Context, template string) (*Space, error) {
	o := object{Name: s.newName(), Database: true}
	err := s.administer(ctx, s.patienceWith(o), func(ctx context.Context, conn *pgx.Conn) error {
		create := fmt.Sprintf("create database %s template %s connection limit %d", o.Name, template, databaseMarker)
		if s.cluster != nil {
			if err := s.cluster.unpackTemplateDatabases(); err != nil {
				return err
			}
			if majorVersion(conn) >= 15 {
				create += " strategy file_copy" // quicker where checkpoints cost nothing
			}
		}
		if template == empty {
			_, err := conn.Exec(ctx, create)
			return err
		}
		err := endSessions(ctx, conn, template)
		if err == nil {
			_, err = conn.Exec(ctx, create)
		}
		if err == nil {
			_, err = conn.Exec(ctx, fmt.Sprintf(copySettings, template, o.Name))
		}
		return err
	})
	if err != nil {
		return nil, s.explain("create a PostgreSQL database", needs("CREATEDB", err))
	}
	space, err := s.space(o, s.address.inDatabase(o.Name))
	if err == nil && s.pooled {
		err = space.reachThroughPooler(ctx)
	}
	if err != nil {
		return nil, err
	}
	return space, nil
}

func (s *Server) newName() string { return fmt.Sprintf("diaglab_%s_%d", s.run, s.spaces.Add(1)) }

// patienceWith allows for the checkpoint that making or dropping a database may wait for.
func (s *Server) patienceWith(o object) time.Duration {
	if o.Database {
		return 3 * s.patience
	}
	return s.patience
}

func needs(privilege string, err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == insufficientPrivilege {
		return fmt.Errorf("%w; the role needs %s", err, privilege)
	}
	return err
}

func (s *Server) space(o object, a address) (*Space, error) {
	a.url.Scheme = "postgresql" // SQLAlchemy refuses the short form
	c, err := a.config()
	if err != nil {
		return nil, err
	}
	return &Space{
		URL: a.String(), Host: c.Host, Port: strconv.Itoa(int(c.Port)), User: c.User, Password: c.Password, Database: c.Database,
		server: s, address: a, config: c, object: o,
	}, nil
}

// Connect opens a connection into the space that SessionFilter does not select.
// Statements on it are bounded only by the contexts they are given.
func (sp *Space) Connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := sp.server.connect(ctx, sp.address, sp.object.Name+driverSuffix)
	return conn, sp.server.explain("connect to PostgreSQL", err)
}

// SessionFilter returns a condition over pg_stat_activity that selects the service's sessions, and its $1.
func (sp *Space) SessionFilter() (sqlCondition string, arg string) {
	whose := "application_name = $1::text"
	if sp.object.Database {
		whose = "datname = $1::text and application_name <> $1::text || '" + driverSuffix + "'"
	}
	if sp.server.pooled {
		whose += " and not (" + heldByNoClient + ")"
	}
	return "(backend_type = 'client backend' and " + whose + ")", sp.object.Name
}

// Drop ends the space's sessions, those of Connect too, and removes it. Being a cleanup, it goes
// ahead even if ctx is cancelled. It may be called again.
func (sp *Space) Drop(ctx context.Context) error {
	return sp.server.explain("drop "+sp.object.Name, sp.server.drop(context.WithoutCancel(ctx), sp.object))
}

func (s *Server) drop(ctx context.Context, o object) error {
	return s.administer(ctx, s.patienceWith(o), func(ctx context.Context, conn *pgx.Conn) error {
		if o.Database {
			return dropDatabase(ctx, conn, o.Name)
		}
		return dropSchema(ctx, conn, o.Name)
	})
}

const endSessionsWhere = "select pg_terminate_backend(pid) from pg_stat_activity where usename = session_user and "

func dropSchema(ctx context.Context, conn *pgx.Conn, name string) error {
	// The drop waits for the locks of the sessions that are ending.
	_, err := conn.Exec(ctx, fmt.Sprintf("%s application_name in ('%s', '%[2]s%s'); drop schema if exists %[2]s cascade",
		endSessionsWhere, name, driverSuffix))
	return err
}

// dropDatabase does without FORCE, which an ordinary role is refused while autovacuum is at work.
func dropDatabase(ctx context.Context, conn *pgx.Conn, name string) error {
	err := endSessions(ctx, conn, name)
	if err == nil {
		_, err = conn.Exec(ctx, "drop database if exists "+name)
	}
	return err
}

// endSessions empties a database. Left to wait for that itself, the server would sleep 100 ms at a time.
func endSessions(ctx context.Context, conn *pgx.Conn, name string) error {
	for {
		ended, err := conn.Exec(ctx, endSessionsWhere+"datname = $1", name)
		if err != nil || ended.RowsAffected() == 0 {
			return err
		}
		// A pool would reconnect. This fails only if another run's sweep got there first.
		_, _ = conn.Exec(ctx, "alter database "+name+" allow_connections false")
		time.Sleep(time.Millisecond)
	}
}
