package retry

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

const (
	// timeout ends the HTTP reply only. The transaction goes on.
	timeout = 150 * time.Millisecond

	plainKey  = "create table orders (id bigserial, key text not null, qty int not null)"
	uniqueKey = "create table orders (id bigserial, key text not null unique, qty int not null)"

	plainInsert = "insert into orders (key, qty) values ($1, $2) returning id"
	dedupInsert = "insert into orders (key, qty) values ($1, $2) on conflict (key) do nothing returning id"
)

var errKeyReused = service.Status{Code: http.StatusUnprocessableEntity, Reason: "the key was used for another order"}

type order struct {
	Key string `json:"key"`
	Qty int    `json:"qty"`
}

// receipt is what is stored under a key.
type receipt struct {
	id      int64
	qty     int
	created bool
}

// orderService takes orders.
type orderService struct {
	*service.Service
	pool   *pgxpool.Pool
	store  func(*orderService, order) (receipt, error)
	writes sync.WaitGroup
	guard  sync.Mutex
}

// storing is a twin that stores orders with the function, in the table.
func storing(store func(*orderService, order) (receipt, error), table string) fault.Twin {
	t := fault.NewTwin(store, func(s *service.Service) *orderService { return &orderService{Service: s, store: store} }, (*orderService).open)
	t.Adjust = func(t *target.Target, spec service.Spec) { t.Schema = spec.SQL(table) }
	return t
}

func (s *orderService) open() (err error) {
	if s.pool, err = s.Pool(4, 0); err != nil {
		return err
	}
	s.Counters.Add("inserted", 0)
	s.OnStop("writes", func() error { s.writes.Wait(); return nil })
	s.OnStop("drain", s.Drain)
	s.Handle(http.MethodGet, s.Health, service.OK)
	s.Handle(http.MethodPost, s.Write, s.serveOrder)
	return nil
}

func (s *orderService) serveOrder(w http.ResponseWriter, r *http.Request) {
	var o order
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&o); err != nil || o.Key == "" {
		service.Reply(w, service.Status{Code: http.StatusBadRequest, Reason: `send {"key": "...", "qty": 1}`})
		return
	}
	var stored receipt
	done := make(chan error, 1)
	s.writes.Go(func() {
		var err error
		stored, err = s.store(s, o)
		s.Log.Info("write ended", "key", o.Key, "id", stored.id, "error", err)
		done <- err
	})
	select {
	case <-time.After(s.Scaled(timeout)):
		service.Reply(w, service.Status{Code: http.StatusGatewayTimeout, Reason: "timed out"})
	case err := <-done:
		if err != nil {
			service.Reply(w, err)
			return
		}
		if stored.created {
			w.WriteHeader(http.StatusCreated)
		}
		fmt.Fprintf(w, `{"id":%d}`, stored.id)
	}
}

func isRepeat(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// insert leaves the receipt's created unset if isRepeat says that the statement inserted nothing.
func (s *orderService) insert(statement string, o order) (receipt, error) {
	id, err := s.Insert(s.Life, s.pool, statement, o.Key, o.Qty)
	if isRepeat(err) {
		return receipt{}, nil
	}
	if err != nil {
		return receipt{}, err
	}
	s.Counters.Add("inserted", 1)
	return receipt{id: id, qty: o.Qty, created: true}, nil
}

// find returns pgx.ErrNoRows for an unused key.
func (s *orderService) find(o order) (first receipt, err error) {
	err = s.pool.QueryRow(s.Life, s.SQL("select id, qty from orders where key = $1 order by id limit 1"), o.Key).Scan(&first.id, &first.qty)
	return first, err
}

// replay returns the first result again, if the order is the same.
func (s *orderService) replay(o order) (receipt, error) {
	first, err := s.find(o)
	if err == nil && first.qty != o.Qty {
		return receipt{}, errKeyReused
	}
	return first, err
}

func (s *orderService) notify(o order) error {
	return s.Call(s.Life, http.MethodPost, s.Notify, fmt.Sprintf(`{"order":%q}`, o.Key))
}
