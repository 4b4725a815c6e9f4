// Command mixed has any number of bugs at once: BUG lists them, with commas between.
package main

import (
	"context"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

var (
	pool       *pgxpool.Pool
	server     = &http.Server{}
	background sync.WaitGroup
	stopping   = make(chan struct{})
)

func has(bug string) bool { return slices.Contains(strings.Split(os.Getenv("BUG"), ","), bug) }

func main() {
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	config.MaxConns = 10
	if pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		log.Fatal(err)
	}
	fillPool()
	go http.ListenAndServe("127.0.0.1:"+os.Getenv("ADMIN_PORT"), nil)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", health)
	mux.HandleFunc("GET /report", report)
	mux.HandleFunc("GET /export", export)
	mux.HandleFunc("POST /orders", order)
	server.Handler = mux
	var open sync.WaitGroup
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed, http.StateHijacked:
			open.Done()
		}
	}
	if has("outbox") {
		go relay()
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGQUIT)
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT"))
	if err != nil {
		log.Fatal(err)
	}
	go server.Serve(listener)
	<-ctx.Done()
	close(stopping)
	switch {
	case has("closes-connections"):
		server.Close()
	case has("waits-for-idle-connections"):
		listener.Close()
		open.Wait()
	default:
		server.Shutdown(context.Background())
	}
	if !has("forgets-background") {
		background.Wait()
	}
}

var (
	gate    = make(chan struct{}, 8)
	reports atomic.Int32
	loop    sync.Mutex
)

func health(http.ResponseWriter, *http.Request) {
	if has("gate-of-eight") {
		gate <- struct{}{}
		<-gate
	}
	loop.Lock()
	defer loop.Unlock()
}

func report(http.ResponseWriter, *http.Request) {
	switch n := reports.Add(1); {
	case has("gate-of-eight"):
		gate <- struct{}{}
		defer func() { <-gate }()
	case has("crashes") && n > 2:
		log.Fatal("out of report buffers")
	case has("leaves-port") && n > 2:
		server.Close()
	case has("loads-on-first-use") && n == 1:
		loop.Lock()
		defer loop.Unlock()
	case has("blocks-midway"):
		time.Sleep(200 * time.Millisecond)
		loop.Lock()
		time.Sleep(300 * time.Millisecond)
		loop.Unlock()
		time.Sleep(time.Second)
	}
	time.Sleep(300 * time.Millisecond)
}
