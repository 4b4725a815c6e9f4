// Feed is a test service on pgxpool, with migrations, no timeouts, a locked
// cache and server-sent events. $BUG plants a bug.
package main

import (
	"context"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

var bug = os.Getenv("BUG")

type server struct {
	pool    *pgxpool.Pool
	cache   cache
	closing chan struct{}
	seats   chan struct{}
	audit   func() (*os.File, error)
	buffers sync.Map
}

func main() {
	ctx := context.Background()
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	config.MaxConns = 4
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	if os.Args[1] == "migrate" {
		if _, err := pool.Exec(ctx, `create schema app; create table app."Posts" (slug text primary key, body text not null)`); err != nil {
			log.Fatal(err)
		}
		return
	}

	s := &server{pool: pool, closing: make(chan struct{}), seats: make(chan struct{}, 2)}
	s.audit = sync.OnceValues(func() (*os.File, error) { return os.CreateTemp("", "audit-*.log") })
	startHousekeeping()
	go http.ListenAndServe(os.Args[2], nil)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /ping", s.ping)
	mux.HandleFunc("POST /refresh", s.refresh)
	mux.HandleFunc("PUT /posts/{slug}", s.publish)
	mux.HandleFunc("GET /events", s.events)
	front := &http.Server{Addr: os.Args[1], Handler: mux}
	if bug != "streams-outlive-shutdown" {
		front.RegisterOnShutdown(func() { close(s.closing) })
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go front.ListenAndServe()
	<-signals
	front.Shutdown(ctx)
}

// startHousekeeping fills every dump with goroutines that are not the problem.
func startHousekeeping() {
	tasks := make(chan func())
	for range 300 {
		go func() {
			for task := range tasks {
				task()
			}
		}()
	}
	for range 20 {
		go func() {
			for {
				time.Sleep(250 * time.Millisecond)
			}
		}()
	}
	go func() {
		for range time.Tick(40 * time.Millisecond) {
			go func() { time.Sleep(60 * time.Millisecond) }()
			tasks <- func() { time.Sleep(30 * time.Millisecond) }
		}
	}()
}
