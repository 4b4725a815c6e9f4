package midway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

const (
	schema = `
		create table request_keys (key text primary key);
		create table orders (id bigserial, key text not null);
		create table outbox (id bigserial, key text not null);
		create table deliveries (id text primary key, cost int not null);
		create table stock (id int primary key, units int not null);
		insert into stock values (1, 100)`

	insertKey      = "insert into request_keys (key) values ($1) on conflict do nothing"
	insertOrder    = "insert into orders (key) values ($1)"
	insertMessage  = "insert into outbox (key) values ($1)"
	insertDelivery = "insert into deliveries (id, cost) values ($1, $2) on conflict do nothing"
	raiseStock     = "update stock set units = units + 10 where id = 1"
)

// errInDoubt marks a commit that may or may not have taken effect.
var errInDoubt = errors.New("the commit's outcome is unknown")

// parts are what the twins replace.
type parts struct {
	// A purchase has a key, and is announced to the dependency.
	place func(s *shop, key string) error
	claim func(s *shop, key string, work func(pgx.Tx) error) (first bool, err error)

	// A delivery has no key. Its price comes from the dependency.
	insist   func(ctx context.Context, s *shop) (int, error)
	quote    func(ctx context.Context, s *shop) (int, error)
	receive  func(s *shop, cost int) error
	store    func(s *shop, id string, cost int) error
	transact func(s *shop, work func(pgx.Tx) error) error
	shelve   func(s *shop, db database) error
}

// shop sells and restocks. Its writes run under Life, so a client that leaves cuts none of them short.
type shop struct {
	*service.Service
	parts
	pool *pgxpool.Pool
	// loseReply stands in for the gate under serve.
	loseReply atomic.Bool
}

// database is the pool, or a transaction.
type database interface {
	Exec(ctx context.Context, statement string, args ...any) (pgconn.CommandTag, error)
}

// twin is the sound shop with some of its parts replaced.
func twin(code any, replace func(*parts)) fault.Twin {
	return fault.NewTwin(code, func(base *service.Service) *shop {
		s := &shop{Service: base, parts: parts{
			place: placeWithOutbox, claim: claimInTransaction, insist: insistWithBackoff, quote: quoteWithDeadline,
			receive: retryUnderOneID, store: storeTogether, transact: returnCommitError, shelve: shelveOrFail,
		}}
		replace(&s.parts)
		return s
	}, (*shop).open)
}

func (s *shop) open() (err error) {
	runtime.GOMAXPROCS(1) // Idle threads would take a tenth of a trial's time.
	// With one connection, no broken one lies in the pool until a later trial.
	if s.pool, err = s.Pool(1, 1); err != nil {
		return err
	}
	s.startRelay()
	s.OnStop("drain", s.Drain)
	s.Handle(http.MethodGet, s.Health, service.OK)
	s.Handle(http.MethodPost, s.Rename("/buy"), s.serveBuy)
	s.Handle(http.MethodPost, s.Rename("/restock"), s.serveRestock)
	if s.ByHand {
		s.Handle(http.MethodPost, "/-/lose", func(w http.ResponseWriter, r *http.Request) {
			s.loseReply.Store(true)
			service.OK(w, r)
		})
	}
	return nil
}

func (s *shop) serveBuy(w http.ResponseWriter, r *http.Request) {
	key := r.FormValue("key")
	if key == "" {
		service.Reply(w, service.Status{Code: http.StatusBadRequest, Reason: "add ?key=..."})
		return
	}
	service.Reply(w, s.place(s, key))
}

func (s *shop) serveRestock(w http.ResponseWriter, r *http.Request) {
	cost, err := s.insist(r.Context(), s)
	if err == nil {
		err = s.receive(s, cost)
	}
	service.Reply(w, err)
}

// write reports whether the statement changed a row.
func (s *shop) write(db database, statement string, args ...any) (bool, error) {
	tag, err := db.Exec(s.Life, s.SQL(statement), args...)
	return tag.RowsAffected() > 0, err
}

// commit tells a refusal, after which nothing is stored, from a reply that never came.
func (s *shop) commit(tx pgx.Tx) error {
	err := tx.Commit(s.Life)
	if err == nil && s.loseReply.Swap(false) {
		err = io.ErrUnexpectedEOF
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); err == nil || ok && refusal.Severity == "ERROR" {
		return err
	}
	return fmt.Errorf("%w: %w", errInDoubt, err)
}

func newID() string { return rand.Text() }

// price asks the dependency once. The lab's has only one price.
func (s *shop) price(ctx context.Context) (int, error) {
	return 25, s.Call(ctx, http.MethodGet, s.Price, "")
}

// paced scales one of the shop's times, and slows it to a person's pace under serve.
func (s *shop) paced(d time.Duration) time.Duration {
	if s.ByHand {
		return 25 * d
	}
	return s.Scaled(d)
}
