// Mailer is a test service that starts slowly, runs behind a shell wrapper and
// answers 202 before it does the work. $BUG plants a bug.
package main

import (
	"context"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

var bug = os.Getenv("BUG")

const (
	warmUp   = 600 * time.Millisecond
	lameDuck = 700 * time.Millisecond
)

type app struct {
	queue          *queue
	warm, stopping atomic.Bool
}

func main() {
	if bug == "logs-config" {
		log.Printf("config: %+v", struct{ Port, DB string }{os.Getenv("PORT"), os.Getenv("DB")})
	}
	pool, err := pgxpool.New(context.Background(), os.Getenv("DB"))
	if err != nil {
		log.Fatal(err)
	}
	pidFile := filepath.Join(os.TempDir(), "mailer.pid")
	if err := os.WriteFile(pidFile, nil, 0o600); err != nil {
		log.Fatal(err)
	}
	term, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	a := &app{queue: newQueue(pool)}
	time.AfterFunc(warmUp, func() { a.warm.Store(true) })
	go http.ListenAndServe("127.0.0.1:"+os.Getenv("DEBUG_PORT"), nil)
	server := &http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), Handler: a.routes()}
	go server.ListenAndServe()

	<-term.Done()
	a.stop(server)
	if bug == "fatal-before-cleanup" {
		log.Fatal("flush metrics: no collector")
	}
	os.Remove(pidFile)
}

func (a *app) stop(server *http.Server) {
	a.stopping.Store(true)
	switch bug {
	case "workers-stop-first":
		a.queue.finish()
		a.queue.pending.Wait()
	case "no-lame-duck":
	default:
		time.Sleep(lameDuck)
	}
	server.Shutdown(context.Background())
	switch bug {
	case "exits-with-jobs-queued":
		return
	case "cancels-workers":
		a.queue.cancel()
	}
	a.queue.pending.Wait()
}

func (a *app) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) {
		if bug == "liveness-calls-spam-filter" && !spamFilterUp() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if a.stopping.Load() || !a.warm.Load() && bug != "ready-at-once" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET /templates", func(w http.ResponseWriter, _ *http.Request) {
		if !a.warm.Load() {
			http.Error(w, "templates not loaded", http.StatusInternalServerError)
		}
		spamFilterUp()
	})
	mux.HandleFunc("POST /mail", a.queue.submit)
	return mux
}

func spamFilterUp() bool {
	reply, err := (&http.Client{Timeout: 2 * time.Second}).Get(os.Getenv("SPAM_URL") + "/status")
	if err != nil {
		return false
	}
	reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}
