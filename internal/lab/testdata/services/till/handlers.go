package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	sessions  sync.Map
	reviewed  atomic.Bool
	openUntil atomic.Int64
	stocked   atomic.Int32
)

type executor interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
	QueryRow(context.Context, string, ...any) pgx.Row
}

func order(ctx context.Context, r *http.Request) error {
	key := r.Header.Get("Idempotency-Key")
	store := func(tx executor) error {
		var id int64
		err := tx.QueryRow(ctx, `insert into orders (key, user_id, note) values ($1, 1, '{"gift": "literal-value"}') on conflict do nothing returning id`, key).Scan(&id)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		if err == nil {
			_, err = tx.Exec(ctx, "insert into lines values ($1, 1), ($1, 2)", id)
		}
		if err == nil {
			_, err = tx.Exec(ctx, "update stock set qty = qty - 1 where sku = 1")
		}
		if err == nil && has("outbox") {
			_, err = tx.Exec(ctx, "insert into outbox default values")
		}
		return err
	}
	if has("no-transaction") {
		return store(db)
	}
	err := transact(ctx, func(tx pgx.Tx) error { return store(tx) })
	if err == nil && has("late-mail") {
		time.AfterFunc(150*time.Millisecond, func() {
			ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
			defer cancel()
			call(ctx, "/mail", key)
		})
	}
	return err
}

func restock(ctx context.Context, r *http.Request) error {
	if has("late-write-back") && r != nil {
		time.AfterFunc(150*time.Millisecond, func() { restock(context.Background(), nil) })
		return nil
	}
	conn, err := db.Acquire(ctx)
	if err != nil {
		return err
	}
	if has("write-back") || has("late-write-back") {
		defer conn.Release()
		var qty int
		if err = conn.QueryRow(ctx, "select qty from stock where sku = 1").Scan(&qty); err == nil {
			_, err = conn.Exec(ctx, "update stock set qty = $1 where sku = 1", qty+10)
		}
		return err
	}
	if _, err = conn.Exec(context.WithoutCancel(ctx), "update stock set qty = qty + 10 where sku = 1"); err == nil || !has("connection-kept") {
		conn.Release()
	}
	return err
}

func stock(ctx context.Context, _ *http.Request) error {
	// This stands for a slow timer that happens to fire during the first clean run.
	if has("stray-stamp") && stocked.Add(1) == 2 {
		db.Exec(ctx, "update reviews set deleted_at = now()")
	}
	var qty int
	return db.QueryRow(ctx, "select sum(qty) from stock").Scan(&qty)
}

// pay notes its attempts under the key, and has the provider drop repeats.
func pay(ctx context.Context, r *http.Request) error {
	key, state := r.Header.Get("Idempotency-Key"), ""
	err := db.QueryRow(ctx, "insert into payments values ($1, 'open') on conflict (key) do update set tries = payments.tries + 1 returning state", key).Scan(&state)
	if err != nil || state == "paid" {
		return err
	}
	token := key
	if has("no-provider-key") {
		token = ""
	}
	if err := call(ctx, "/charges", token); err != nil {
		db.Exec(context.WithoutCancel(ctx), "update payments set state = 'failed' where key = $1 and state = 'open'", key)
		return err
	}
	_, err = db.Exec(ctx, `with paid as (update payments set state = 'paid' where key = $1 and state <> 'paid' returning 1)
		update accounts set balance = balance - 5 from paid where id = 3`, key)
	return err
}

func transfer(ctx context.Context, r *http.Request) error {
	from, to := r.FormValue("from"), r.FormValue("to")
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	if !has("no-rollback") {
		defer tx.Rollback(context.WithoutCancel(ctx))
	}
	if !has("any-order") {
		_, err = tx.Exec(ctx, "select from accounts where id in ($1, $2) order by id for update", from, to)
	}
	if err == nil {
		_, err = tx.Exec(ctx, "update accounts set balance = balance - 7 where id = $1", from)
	}
	if err == nil {
		_, err = tx.Exec(ctx, "update accounts set balance = balance + 7 where id = $1", to)
	}
	if err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// review replaces the seeded review, once.
func review(ctx context.Context, _ *http.Request) error {
	if has("remembers") && reviewed.Load() {
		return status(http.StatusConflict)
	}
	err := transact(ctx, func(tx pgx.Tx) (err error) {
		if !has("no-lock") {
			_, err = tx.Exec(ctx, "select pg_advisory_xact_lock(1)")
		}
		var there bool
		if err == nil {
			err = tx.QueryRow(ctx, "select exists (select from reviews where author = 'first-user')").Scan(&there)
		}
		if there {
			return status(http.StatusConflict)
		}
		if err == nil {
			_, err = tx.Exec(ctx, "insert into reviews (author) values ('first-user')")
		}
		return err
	})
	reviewed.Store(err == nil)
	return err
}

// archive stores a text in some rows, as many times as it is told. It may also note that, if it can.
func archive(ctx context.Context, r *http.Request) error {
	times, _ := strconv.Atoi(r.FormValue("times"))
	rows, _ := strconv.Atoi(r.FormValue("rows"))
	text := r.Header.Get("Text")
	log.Print("archiving ", text)
	err := transact(ctx, func(tx pgx.Tx) (err error) {
		for i := 0; i < times && err == nil; i++ {
			_, err = tx.Exec(ctx, "insert into archive select -$1::int * n, $2 from generate_series(1, $3) n", i+1, text, rows)
		}
		return err
	})
	if err == nil && has("best-effort") {
		db.Exec(context.WithoutCancel(ctx), "insert into reviews (author) values ($1)", text)
	}
	return err
}

// payOut takes an amount, has the bank send it, and on a refusal puts it back.
func payOut(ctx context.Context, _ *http.Request) error {
	ctx = context.WithoutCancel(ctx)
	if has("breaker") && time.Now().Unix() < openUntil.Load() {
		return status(http.StatusServiceUnavailable)
	}
	err := exec(ctx, "update accounts set balance = balance - 10 where id = 3")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if err = ask(ctx, "/bank"); err != nil {
		openUntil.Store(time.Now().Unix() + 60)
		exec(context.WithoutCancel(ctx), "update accounts set balance = balance + $1 where id = 3", map[bool]int{false: 10, true: 20}[has("pays-back-twice")])
	}
	return err
}

// toggle flips a flag. Its helper may take a dropped connection for a statement that never ran.
func toggle(ctx context.Context, _ *http.Request) error {
	return exec(ctx, "update users set starred = not starred where id = 1")
}

// export marks itself as under way with a row, which it may leave behind.
func export(ctx context.Context, _ *http.Request) error {
	ctx = context.WithoutCancel(ctx)
	claim := "insert into running values (1, $1) on conflict (id) do update set until = $1 where running.until < $1 - 60"
	if has("no-expiry") {
		claim = "insert into running values (1, $1) on conflict do nothing"
	}
	tag, err := db.Exec(ctx, claim, time.Now().Unix()+60)
	if err != nil || tag.RowsAffected() == 0 {
		return cmp.Or(err, error(status(http.StatusConflict)))
	}
	return exec(ctx, "with done as (delete from running) insert into archive values (0, '')")
}

// notify tells twenty people, and minds no failure.
func notify(ctx context.Context, _ *http.Request) error {
	for range 20 {
		ask(ctx, "/people/someone")
	}
	return nil
}

func exec(ctx context.Context, statement string, args ...any) error {
	_, err := db.Exec(ctx, statement, args...)
	if refusal := new(pgconn.PgError); err != nil && has("blind-retry") && !errors.As(err, &refusal) {
		_, err = db.Exec(ctx, statement, args...)
	}
	return err
}

// renew adds a month and a device, each by reading and writing back.
func renew(ctx context.Context, r *http.Request) error {
	var until time.Time
	var devices []string
	err := db.QueryRow(ctx, "select paid_until, devices from users where id = 1").Scan(&until, &devices)
	switch {
	case err != nil:
		return err
	case r.URL.Path == "/renew":
		return exec(ctx, "update users set paid_until = $1 where id = 1", until.AddDate(0, 1, 0))
	}
	return exec(ctx, "update users set devices = $1 where id = 1", append(devices, rand.Text()))
}

// hold has the bank hold an amount, and lets go of it if anything fails.
func hold(ctx context.Context, _ *http.Request) error {
	ctx = context.WithoutCancel(ctx)
	limited, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	err := call(limited, "/holds", "")
	if err != nil {
		call(ctx, "/holds/void", "")
	}
	return err
}
