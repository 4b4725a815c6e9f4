package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

var (
	exports atomic.Int32
	seats   = make(chan struct{}, 12)
	// kept holds leaked things out of reach of the garbage collector, which would close them.
	kept sync.Map
)

// fillPool opens every connection at the start, as many pools do by default.
func fillPool() {
	var all []*pgxpool.Conn
	for len(all) < 10 && has("pool-starts-full") {
		conn, _ := pool.Acquire(context.Background())
		all = append(all, conn)
	}
	for _, conn := range all {
		conn.Release()
	}
}

func export(w http.ResponseWriter, r *http.Request) {
	n := exports.Add(1)
	if has("rate-limit") && n > 10 {
		if has("says-so") {
			w.Header().Set("X-RateLimit-Remaining", "0")
		}
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	if has("seat") {
		select {
		case seats <- struct{}{}:
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
	}
	http.NewResponseController(w).Flush()
	leaky := !has("one-in-five") || n%5 == 0
	if leaky && !take(r.Context(), n) {
		return
	}
	for tick := time.Tick(time.Millisecond); ; <-tick {
		fmt.Fprintln(w, strings.Repeat("x", 4096))
		http.NewResponseController(w).Flush()
		select {
		case <-stopping:
			return
		case <-r.Context().Done():
			if leaky && has("deaf") {
				<-stopping
			}
			return
		default:
		}
	}
}

// take takes whatever the bugs never give back.
func take(ctx context.Context, n int32) bool {
	if has("open-file") || has("pool-of-100") && n <= 100 {
		file, _ := os.Open(os.DevNull)
		kept.Store(file, true)
	}
	if has("cache-of-20") {
		file, _ := os.CreateTemp("", "cache")
		if old, ok := kept.Swap(n%20, file); ok {
			old.(*os.File).Close()
			os.Remove(old.(*os.File).Name())
		}
	}
	if has("closed-file") {
		file, _ := os.CreateTemp("", "spool")
		file.Close()
	}
	if has("producer") {
		go produce(make(chan int))
	}
	if has("body") {
		reply, _ := http.Get(os.Getenv("UPSTREAM_URL") + "/prices")
		kept.Store(reply, true)
	}
	if has("unreaped") {
		child := exec.Command("true")
		child.Start()
		child.Process.Release()
	}
	if has("thread") {
		go func() {
			runtime.LockOSThread()
			select {}
		}()
	}
	if has("transaction") || has("connection") {
		conn, err := pool.Acquire(ctx)
		if err != nil {
			return false
		}
		conn.Exec(context.Background(), map[bool]string{true: "begin", false: "select 1"}[has("transaction")])
	}
	return true
}

func produce(out chan<- int) { out <- 1 }
