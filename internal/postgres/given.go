package postgres

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Markers are set by the transaction that makes an object, so that no kill leaves one unmarked.
// CREATE DATABASE can carry no comment, so a database is marked by a connection limit too high to matter.
const (
	schemaMarker   = "temporary: made by diaglab, and dropped by it"
	databaseMarker = 3424522
	halfDropped    = -2 // the limit that PostgreSQL gives a database whose drop was cut short
)

// A runID is 16 hex digits. It is in the name of each of a run's objects, and is the key of the
// advisory lock that shows the run to be alive.
type runID string

func newRunID() runID {
	var id [8]byte
	rand.Read(id[:])
	return runID(hex.EncodeToString(id[:]))
}

// Conditions for dropLeftovers, in which $1 is this run's id. Locks are read from pg_locks since, unlike
// an attempt to take one, it also sees runs that are connected to another database.
const (
	ofThisRun  = "run = $1"
	ofDeadRuns = `run <> $1 and run not in (
		select lpad(to_hex(classid::bigint), 8, '0') || lpad(to_hex(objid::bigint), 8, '0')
		from pg_locks where locktype = 'advisory' and objsubid = 1)`
)

const leftoversWhere = `
	select name, is_database from (
		select nspname::text as name, false as is_database, nspowner as owner from pg_namespace
		where obj_description(oid, 'pg_namespace') = $2
		union all
		select datname::text, true, datdba from pg_database where datconnlimit in ($3, $4)
	) marked, substring(name from '^diaglab_([0-9a-f]{16})_[0-9]+$') run
	where pg_get_userbyid(owner) = current_user and run is not null and `

func (s *Server) openGiven(ctx context.Context, url string) (err error) {
	if s.address, err = parseAddress(url); err != nil {
		return err
	}
	if err := s.showLife(ctx); err != nil {
		return s.explain("connect to "+Redact(url), err)
	}
	// What a dead run left is no reason to fail this one.
	_ = s.dropLeftovers(ctx, ofDeadRuns)
	return nil
}

// showLife takes the run's lock, on a connection that nothing else uses and so nothing else can break.
func (s *Server) showLife(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	conn, err := s.connectAsOwner(ctx)
	if err != nil {
		return err
	}
	if err = s.findPooler(ctx, conn); err == nil {
		_, err = conn.Exec(ctx, fmt.Sprintf("select pg_advisory_lock(x'%s'::bigint)", s.run))
	}
	if err != nil {
		hangUp(conn)
		return err
	}
	s.lifeSign = conn
	return nil
}

func (s *Server) dropLeftovers(ctx context.Context, condition string) error {
	var leftovers []object
	err := s.administer(ctx, s.patience, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, leftoversWhere+condition, string(s.run), schemaMarker, databaseMarker, halfDropped)
		leftovers, err = pgx.CollectRows(rows, pgx.RowToStructByPos[object])
		return err
	})
	for i := 0; err == nil && i < len(leftovers); i++ {
		err = s.drop(ctx, leftovers[i])
	}
	return err
}
