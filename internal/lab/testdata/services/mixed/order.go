package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

type purchase struct {
	Qty int
	Day string
}

var (
	errMismatch = errors.New("the key was used for another order")
	errInFlight = errors.New("the key is being used")
	seen        sync.Map
)

func order(w http.ResponseWriter, r *http.Request) {
	var p purchase
	json.NewDecoder(r.Body).Decode(&p)
	key := r.URL.Query().Get("key")
	if has("effect-first") {
		notify(key)
	}
	created, err := store(r.Context(), key, p)
	switch {
	case errors.Is(err, errMismatch):
		w.WriteHeader(http.StatusUnprocessableEntity)
	case errors.Is(err, errInFlight):
		w.WriteHeader(http.StatusConflict)
	case err != nil, !created && has("repeat-gets-500"):
		w.WriteHeader(http.StatusInternalServerError)
	case !created, has("effect-first"), has("outbox"):
	case has("effect-needs-client"):
		if r.Context().Err() == nil {
			notify(key)
		}
	case has("notifies-later"):
		background.Go(func() {
			time.Sleep(200 * time.Millisecond)
			notify(key)
		})
	default:
		notify(key)
	}
}

func store(ctx context.Context, key string, p purchase) (created bool, err error) {
	if has("effect-needs-client") {
		ctx = context.WithoutCancel(ctx)
	}
	if first, marked := seen.LoadOrStore(key, p); has("marks-before-storing") && marked && first == p {
		return false, nil
	}
	if has("claims-before-storing") {
		if tag, _ := pool.Exec(ctx, "insert into claims values ($1) on conflict do nothing", key); tag.RowsAffected() == 0 {
			return false, errInFlight
		}
	}
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if !has("race") && !has("debit-race") {
			tx.Exec(ctx, "select pg_advisory_xact_lock(hashtext($1))", key)
		}
		var qty int
		err := tx.QueryRow(ctx, "select qty from orders where key = $1", key).Scan(&qty)
		if created = errors.Is(err, pgx.ErrNoRows) || has("no-dedup"); created {
			return insert(ctx, tx, key, p)
		}
		switch {
		case err == nil && qty != p.Qty && !has("swallows"):
			return errMismatch
		case has("debit-twice"):
			_, err = tx.Exec(ctx, debit, key, p.Qty)
		case has("touches"):
			_, err = tx.Exec(ctx, "update orders set touched = now(), day = $2 where key = $1", key, p.Day)
		}
		return err
	})
	if created && has("ships-later") {
		time.AfterFunc(5*time.Millisecond, func() { pool.Exec(context.Background(), "update orders set state = 'shipped' where key = $1", key) })
	}
	return created, err
}

const debit = "insert into wallet values ($1, $2) on conflict (key) do update set spent = wallet.spent + excluded.spent"

func insert(ctx context.Context, tx pgx.Tx, key string, p purchase) error {
	statement := "insert into orders (key, qty, day) values ($1, $2, $3)"
	if has("debit-race") {
		tx.Exec(ctx, "lock table orders in share row exclusive mode")
		statement = "insert into orders (key, qty, day) select $1, $2, $3 where not exists (select from orders where key = $1)"
	}
	tx.Exec(ctx, statement, key, p.Qty, p.Day)
	if has("outbox") {
		tx.Exec(ctx, "insert into outbox values ($1)", key)
	}
	_, err := tx.Exec(ctx, debit, key, p.Qty)
	return err
}

// relay sends the outbox, and leaves what is there at a stop to the next start.
func relay() {
	for {
		select {
		case <-stopping:
			return
		case <-time.After(50 * time.Millisecond):
		}
		var key string
		if pool.QueryRow(context.Background(), "delete from outbox where ctid = (select ctid from outbox limit 1) returning key").Scan(&key) == nil {
			notify(key)
		}
	}
}

func notify(key string) {
	req, _ := http.NewRequest(http.MethodPost, os.Getenv("UPSTREAM_URL")+"/notify", strings.NewReader(key))
	req.Header.Set("X-Merchant", "the same for every call")
	if has("provider-dedups") {
		req.Header.Set("Provider-Request-Id", key)
	}
	if reply, err := http.DefaultClient.Do(req); err == nil {
		reply.Body.Close()
	}
}
