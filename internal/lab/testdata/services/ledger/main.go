// Ledger is a test service on database/sql, with semaphore middleware,
// http.TimeoutHandler, a sign-in, and pprof on its main port. $BUG plants a bug.
package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
)

var bug = os.Getenv("BUG")

const poolSize = 3

type api struct {
	db      *sql.DB
	token   string
	gate    chan struct{}
	exports chan struct{}
	quit    context.Context
}

func main() {
	if len(os.Args) > 1 {
		login(os.Args[1])
		return
	}
	dsn := os.Getenv("LEDGER_DSN")
	if bug == "sound-lock-timeout" {
		dsn += " lock_timeout=180ms"
	}
	db, err := sql.Open("pgx", dsn)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	db.SetConnMaxLifetime(time.Hour)

	startBackground(db)

	quit := context.Background()
	if bug != "no-signal-handler" {
		quit, _ = signal.NotifyContext(quit, syscall.SIGTERM)
	}
	a := &api{db: db, token: rand.Text(), gate: make(chan struct{}, poolSize), exports: make(chan struct{}, 2), quit: quit}
	server := &http.Server{Addr: "127.0.0.1:" + os.Getenv("HTTP_PORT"), Handler: accessLog(a.routes()), ReadHeaderTimeout: 5 * time.Second}
	go func() {
		if err := server.ListenAndServe(); err != http.ErrServerClosed {
			log.Fatal(err)
		}
	}()
	<-quit.Done()
	switch bug {
	case "shutdown-with-spent-context":
		log.Fatal(server.Shutdown(quit))
	case "sleeps-instead-of-draining":
		time.Sleep(2 * time.Second)
		return
	case "sound-sleeps-then-drains":
		time.Sleep(2 * time.Second)
	}
	deadline, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	slog.Info("stopped", "error", server.Shutdown(deadline))
}

// startBackground starts what $EXTRA asks for.
func startBackground(db *sql.DB) {
	switch os.Getenv("EXTRA") {
	case "crowd":
		tasks := make(chan func())
		for range 2000 {
			go func() { (<-tasks)() }()
		}
	case "poller":
		go func() {
			for range time.Tick(time.Millisecond) {
				db.Exec(`select from payments where cents < 0 for update skip locked`)
			}
		}()
	}
}

func login(base string) {
	reply, err := http.Post(base+"/login", "text/plain", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer reply.Body.Close()
	io.Copy(os.Stdout, reply.Body)
}

func (a *api) routes() http.Handler {
	mux := http.NewServeMux()
	var health, debug http.Handler = http.HandlerFunc(a.health), http.DefaultServeMux
	if strings.HasPrefix(bug, "gate-") {
		health = a.throttle(health)
	}
	if bug == "nested-query-behind-gate" {
		health = http.TimeoutHandler(a.throttle(health), 20*time.Second, "timeout")
	}
	if bug == "gate-pprof-too" {
		debug = a.throttle(debug)
	}
	mux.Handle("GET /health", health)
	mux.Handle("/debug/pprof/", debug)
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, a.token) })
	mux.Handle("GET /v1/statement", a.signedIn(a.throttle(http.TimeoutHandler(http.HandlerFunc(a.statement), 20*time.Second, "timeout"))))
	mux.Handle("POST /v1/payments", a.signedIn(http.TimeoutHandler(http.HandlerFunc(a.pay), 2*time.Second, "timeout")))
	mux.Handle("GET /v1/balance", a.signedIn(http.HandlerFunc(a.health)))
	mux.Handle("GET /v1/export", a.signedIn(http.HandlerFunc(a.export)))
	return mux
}

func (a *api) health(w http.ResponseWriter, r *http.Request) {
	if bug == "nested-query" && a.db.PingContext(r.Context()) != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (a *api) throttle(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if os.Getenv("EXTRA") == "shedding" && len(a.gate) == cap(a.gate) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		select {
		case a.gate <- struct{}{}:
			defer func() { <-a.gate }()
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}

func (a *api) signedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+a.token {
			http.Error(w, "sign in first", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func accessLog(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		entry := slog.With("method", r.Method, "path", r.URL.Path)
		if bug == "logs-headers" {
			entry = entry.With("headers", r.Header)
		}
		entry.Info("request")
		next.ServeHTTP(w, r)
	})
}
