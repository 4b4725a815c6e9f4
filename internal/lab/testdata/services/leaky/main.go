// Command leaky stores orders. BUG lists, with commas between, what else a request does.
package main

import (
	"context"
	"io"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

var (
	pool   *pgxpool.Pool
	orders atomic.Int32
	never  = make(chan int)
	places = make(chan int, 50)
	cache  = make(chan int, 400)
)

func has(bug string) bool { return slices.Contains(strings.Split(os.Getenv("BUG"), ","), bug) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	config := must(pgxpool.ParseConfig(os.Getenv("DATABASE_URL")))
	if config.MaxConns = 10; has("pool-starts-full") {
		config.MinConns = 10
	}
	pool = must(pgxpool.NewWithConfig(context.Background(), config))
	for pool.Stat().IdleConns() < config.MinConns {
		time.Sleep(time.Millisecond)
	}
	go http.ListenAndServe("127.0.0.1:"+os.Getenv("ADMIN_PORT"), nil)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(order(w.Header(), r)) })
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), mux))
}

func order(header http.Header, r *http.Request) int {
	n := orders.Add(1)
	switch {
	case has("rate-limit") && n > 150:
		if header.Set("Retry-After", "600"); has("says-so") {
			header.Set("X-RateLimit-Remaining", "0")
		}
		return http.StatusTooManyRequests
	case has("crashes") && n > 50:
		log.Fatal("out of buffers")
	case has("fails-now-and-then") && n%30 == 0, len(places) == cap(places):
		return http.StatusServiceUnavailable
	}
	resembleALeak(n)
	stored, err := pool.Exec(r.Context(), "insert into orders values ($1) on conflict do nothing", r.FormValue("key"))
	refused := stored.RowsAffected() == 0
	if (!has("one-in-twenty") || n%20 == 0) && (!has("when-refused") || refused) {
		leak(r.Context())
	}
	switch {
	case err != nil, has("sells-out") && !inStock(r.Context()), refused && has("refuses-with-500"):
		return http.StatusInternalServerError
	case refused:
		return http.StatusConflict
	}
	return http.StatusCreated
}

func inStock(ctx context.Context) (yes bool) {
	return pool.QueryRow(ctx, "select count(*) <= 30 from orders").Scan(&yes) == nil && yes
}

func resembleALeak(n int32) {
	if has("workers") && n <= 200 {
		go func() { <-never }()
	}
	if has("file-cache") {
		if len(cache) == cap(cache) {
			syscall.Close(<-cache)
		}
		cache <- open()
	}
	if has("keep-alive") {
		reply := must(http.Get(os.Getenv("UPSTREAM_URL")))
		_, _ = io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
	for bug, lasts := range map[string]time.Duration{"background": 300 * time.Millisecond, "long-background": 1500 * time.Millisecond} {
		if has(bug) {
			go time.Sleep(lasts)
		}
	}
	for bug, takes := range map[string]time.Duration{"unhurried": 22 * time.Millisecond, "slow": 100 * time.Millisecond, "very-slow": 900 * time.Millisecond} {
		if has(bug) {
			time.Sleep(takes)
		}
	}
}

// open gives a descriptor that the garbage collector does not close.
func open() int { return must(syscall.Open(os.Args[0], syscall.O_RDONLY, 0)) }

func leak(ctx context.Context) {
	if has("producer") {
		go func() { make(chan int) <- 1 }()
	}
	if has("watchers") {
		go watchPrice()
		go watchStock()
		go watchStock()
	}
	if has("thread") {
		go func() { runtime.LockOSThread(); select {} }()
	}
	if has("file") {
		open()
	}
	if has("temporary-file") {
		must(os.CreateTemp("", "order")).Close()
	}
	if has("body") {
		must(http.Get(os.Getenv("UPSTREAM_URL")))
	}
	if has("transaction") {
		_, _ = pool.Begin(ctx)
	}
	if has("connection") {
		_, _ = pool.Acquire(ctx)
	}
	if has("place") {
		places <- 1
	}
}

func watchPrice() { <-make(chan int) }

func watchStock() { <-make(chan int) }
