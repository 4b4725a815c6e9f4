// Command till is a small shop for sweep and race. BUG names what is wrong with it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

var db *pgxpool.Pool

func has(bug string) bool { return slices.Contains(strings.Split(os.Getenv("BUG"), ","), bug) }

type status int

func (s status) Error() string { return http.StatusText(int(s)) }

// handle signs the client in, and notes the visit outside the request's transaction.
func handle(mux *http.ServeMux, route string, do func(context.Context, *http.Request) error) {
	mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		err := signIn(r)
		if err == nil {
			err = do(r.Context(), r)
		}
		switch code, refused := errors.AsType[status](err); {
		case has("forms") && err == nil, has("flash"):
			http.Redirect(w, r, fmt.Sprint("/receipts/", time.Now().UnixNano()), http.StatusSeeOther)
		case has("forms"):
			fmt.Fprint(w, "<form>Please try again.</form>")
		case has("graphql") && err != nil:
			fmt.Fprint(w, `{"data": null, "errors": [{"message": "failed"}]}`)
		case refused:
			http.Error(w, code.Error(), int(code))
		case err != nil:
			log.Printf("%s: %v", r.URL, err)
			if has("fatal") {
				log.Fatal("giving up")
			}
			http.Error(w, "failed", http.StatusInternalServerError)
		}
	})
}

func signIn(r *http.Request) error {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if _, known := sessions.Load(token); has("memory-sessions") && !known {
		return status(http.StatusUnauthorized)
	}
	_, err := db.Exec(r.Context(), "update users set seen = now(), visits = visits + 1 where id = (select user_id from tokens where token = $1)", token)
	return err
}

func login(w http.ResponseWriter, r *http.Request) {
	var token string
	if err := db.QueryRow(r.Context(), "insert into tokens (user_id) values (1) returning token::text").Scan(&token); err != nil {
		http.Error(w, "failed", http.StatusInternalServerError)
		return
	}
	sessions.Store(token, true)
	fmt.Fprintf(w, `{"token":%q}`, token)
}

func transact(ctx context.Context, do func(pgx.Tx) error) error { return pgx.BeginFunc(ctx, db, do) }

func call(ctx context.Context, path, key string) error { return send(ctx, http.MethodPost, path, key) }

func ask(ctx context.Context, path string) error { return send(ctx, http.MethodGet, path, "") }

func send(ctx context.Context, method, path, key string) error {
	req, _ := http.NewRequestWithContext(ctx, method, os.Getenv("UPSTREAM_URL")+path, nil)
	req.Header.Set("X-Client", "till")
	if key != "" {
		req.Header.Set("Provider-Token", key)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	if resp.Body.Close(); resp.StatusCode != http.StatusOK {
		return status(http.StatusBadGateway)
	}
	return nil
}

// relay sends the outbox.
func relay() {
	for range time.Tick(40 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		transact(ctx, func(tx pgx.Tx) error {
			var id string
			err := tx.QueryRow(ctx, "select id::text from outbox where sent is null limit 1 for update skip locked").Scan(&id)
			if err == nil {
				err = call(ctx, "/mail", id)
			}
			if err == nil {
				_, err = tx.Exec(ctx, "update outbox set sent = now() where id = $1", id)
			}
			return err
		})
		cancel()
	}
}

func main() {
	url, err := os.Getenv("DATABASE_URL"), error(nil)
	if has("large-pool") {
		url += "&pool_max_conns=50"
	}
	if db, err = pgxpool.New(context.Background(), url); err != nil {
		log.Fatal(err)
	}
	if has("outbox") {
		go relay()
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /login", login)
	handle(mux, "POST /orders", order)
	handle(mux, "POST /restock", restock)
	handle(mux, "GET /stock", stock)
	handle(mux, "POST /pay", pay)
	handle(mux, "POST /transfer", transfer)
	handle(mux, "POST /reviews", review)
	handle(mux, "POST /archive", archive)
	handle(mux, "POST /payout", payOut)
	handle(mux, "POST /renew", renew)
	handle(mux, "POST /device", renew)
	handle(mux, "POST /hold", hold)
	handle(mux, "/", func(context.Context, *http.Request) error { return status(http.StatusNotFound) })
	handle(mux, "POST /toggle", toggle)
	handle(mux, "POST /export", export)
	handle(mux, "POST /notify", notify)
	handle(mux, "POST /recount", recount)
	handle(mux, "POST /announce", announce)
	handle(mux, "POST /journal", journal)
	handle(mux, "POST /discard", discard)
	handle(mux, "POST /delete", discard)
	handle(mux, "POST /password", changePassword)
	go http.ListenAndServe("127.0.0.1:"+os.Getenv("ADMIN_PORT"), nil)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), mux))
}
