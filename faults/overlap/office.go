package overlap

import (
	"fmt"
	"net/http"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

const schema = `
	create table stock (id int primary key, units int not null);
	create table rota (id int primary key, on_call boolean not null);
	create table accounts (id int primary key, balance int not null);
	insert into stock values (1, 100);
	insert into rota values (1, true), (2, true);
	insert into accounts values (1, 100), (2, 100)`

// parts are what the twins replace. Each has a table of its own.
type parts struct {
	sell  func(s *office) error
	leave func(s *office, id int) error
	pay   func(s *office, from, to, amount int) error
}

// office keeps a stock, a rota of two people, and their accounts.
type office struct {
	*service.Service
	parts
	pool *pgxpool.Pool
}

// twin is the sound office with some of its parts replaced.
func twin(code any, replace func(*parts)) fault.Twin {
	return fault.NewTwin(code, func(base *service.Service) *office {
		s := &office{Service: base, parts: parts{sell: writeIfUnchanged, leave: leaveSerializably, pay: payInOrderOfID}}
		replace(&s.parts)
		return s
	}, (*office).open)
}

func (s *office) open() (err error) {
	runtime.GOMAXPROCS(1) // Idle threads would take a tenth of a trial's time.
	if s.pool, err = s.Pool(4, 1); err != nil {
		return err
	}
	s.OnStop("drain", s.Drain)
	s.Handle(http.MethodGet, s.Health, service.OK)
	s.post("/sell", func() error { return s.sell(s) })
	for _, id := range []int{1, 2} {
		s.post(fmt.Sprint("/leave-", id), func() error { return s.leave(s, id) })
		s.post(fmt.Sprint("/pay-", id), func() error { return s.pay(s, id, 3-id, 10*id) })
	}
	return nil
}

func (s *office) post(path string, do func() error) {
	s.Handle(http.MethodPost, s.Rename(path), func(w http.ResponseWriter, _ *http.Request) { service.Reply(w, do()) })
}

// linger gives a person the time to get a second request in. Under a probe the gate does that, and Hold is 0.
func (s *office) linger() { time.Sleep(s.Hold) }
