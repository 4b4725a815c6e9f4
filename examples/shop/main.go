// Shop is a small order service with six bugs that its replies do not show.
// Run `diaglab check` in this folder, and edit it until the check passes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	_ "net/http/pprof" // Stacks let diaglab name the function at fault.
	"os"
	"os/signal"
	"syscall"

	"github.com/jackc/pgx/v5/pgxpool"
)

type shop struct {
	db      *pgxpool.Pool
	slots   chan struct{}
	exports *exports
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "address of the shop")
	debug := flag.String("debug", "127.0.0.1:6060", "address of pprof")
	flag.Parse()
	go func() { log.Print(http.ListenAndServe(*debug, nil)) }()
	if err := run(*listen); err != nil {
		log.Fatal(err)
	}
}

func run(address string) error {
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	db, err := pgxpool.New(context.Background(), os.Getenv("SHOP_DB"))
	if err != nil {
		return err
	}
	defer db.Close()

	s := &shop{db: db, slots: make(chan struct{}, 2)}
	s.exports = &exports{stopping: stopping, spools: map[*os.File]bool{}}
	server := &http.Server{Addr: address, Handler: s.routes()}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-stopping.Done():
	}
	log.Print("shutting down gracefully")
	return server.Close()
}

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.limited(health))
	mux.HandleFunc("GET /report", s.limited(report))
	mux.HandleFunc("POST /orders", s.placeOrder)
	mux.HandleFunc("POST /returns", answering(s.takeBack))
	mux.HandleFunc("POST /stock", answering(s.restock))
	mux.HandleFunc("GET /export", s.exports.serve)
	return mux
}

// limited keeps a burst of requests from overloading the shop.
func (s *shop) limited(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.slots <- struct{}{}
		defer func() { <-s.slots }()
		next(w, r)
	}
}

func health(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(w, "ok")
}
