package main

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

const statementTime = 1200 * time.Millisecond

func (a *api) statement(w http.ResponseWriter, r *http.Request) {
	var err error
	switch bug {
	case "gate-cpu", "sound-cpu":
		sum := [sha256.Size]byte{}
		for began := time.Now(); time.Since(began) < statementTime; {
			sum = sha256.Sum256(sum[:])
		}
	case "gate-upstream", "sound-upstream":
		err = fetchRates(r.Context())
	case "gate-query", "sound-query":
		_, err = a.db.ExecContext(r.Context(), `select pg_sleep($1)`, statementTime.Seconds())
	case "nested-query", "nested-query-behind-gate":
		err = a.reconcile(r.Context())
	default:
		timer := time.NewTimer(statementTime)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-r.Context().Done():
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func fetchRates(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv("RATES_URL")+"/rates", nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

// reconcile queries through the pool from inside its own transaction.
func (a *api) reconcile(ctx context.Context) error {
	tx, err := a.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, `select pg_sleep(0.3)`); err != nil {
		return err
	}
	var count int
	return a.db.QueryRowContext(ctx, `select count(*) from payments`).Scan(&count)
}

// pay answers 409 to a repeat.
func (a *api) pay(w http.ResponseWriter, r *http.Request) {
	var payment struct{ Cents int }
	if err := json.NewDecoder(r.Body).Decode(&payment); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	time.Sleep(10 * time.Millisecond) // The fraud check.
	fresh, err := a.record(r.Context(), r.Header.Get("Idempotency-Key"), payment.Cents)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case fresh:
		w.WriteHeader(http.StatusCreated)
	case bug != "repeat-always-ok":
		http.Error(w, "already paid", http.StatusConflict)
	}
}

func (a *api) record(ctx context.Context, key string, cents int) (fresh bool, err error) {
	const insert = `insert into payments (reference, cents, dedup) values ($1, $2, $3) on conflict do nothing`
	dedup := sql.NullString{String: key, Valid: bug != "no-dedup" && bug != "select-then-insert"}
	if bug == "select-then-insert" {
		var id int
		if err := a.db.QueryRowContext(ctx, `select id from payments where reference = $1`, key).Scan(&id); !errors.Is(err, sql.ErrNoRows) {
			return false, err
		}
	}
	result, err := a.db.ExecContext(ctx, insert, key, cents, dedup)
	if err != nil {
		return false, err
	}
	inserted, err := result.RowsAffected()
	return inserted == 1, err
}

// export waits for one of two permits, then writes as fast as the client reads.
func (a *api) export(w http.ResponseWriter, r *http.Request) {
	if bug == "rows-not-closed" {
		a.exportRows(w)
		return
	}
	select {
	case a.exports <- struct{}{}:
	case <-r.Context().Done():
		return
	}
	for line := 0; a.quit.Err() == nil; line++ {
		if _, err := fmt.Fprintf(w, "%d,100,EUR\n", line); err != nil {
			if bug == "permit-leak-blocks" {
				return
			}
			break
		}
	}
	<-a.exports
}

func (a *api) exportRows(w io.Writer) {
	rows, err := a.db.Query(`select generate_series(1, 100000000)`)
	if err != nil {
		return
	}
	for rows.Next() {
		var id int
		rows.Scan(&id)
		if _, err := fmt.Fprintf(w, "%d,100,EUR\n", id); err != nil {
			return
		}
	}
}
