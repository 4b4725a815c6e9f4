package main

import (
	"fmt"
	"net/http"
	"net/http/pprof"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// smallService is a user's service whose BEHAVIOUR the test chooses.
func smallService() {
	behaviour := os.Getenv("BEHAVIOUR")
	if behaviour == "tell-port" {
		tellPort()
	}
	var dumps atomic.Int32
	admin := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if behaviour == "hang-pprof" && dumps.Add(1) > 1 {
			<-r.Context().Done()
			return
		}
		pprof.Index(w, r)
	})
	go func() { _ = http.ListenAndServe("127.0.0.1:"+os.Getenv("ADMIN_PORT"), admin) }()

	slots := make(chan struct{}, 100)
	if behaviour == "starve" {
		slots = make(chan struct{}, 2)
	}
	err := http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		slots <- struct{}{}
		defer func() { <-slots }()
		switch r.URL.Path {
		case "/slow":
			time.Sleep(600 * time.Millisecond)
		case "/pair":
			// It makes two writes with no transaction.
			conn, err := pgx.Connect(r.Context(), os.Getenv("DATABASE_URL"))
			if err == nil {
				defer conn.Close(r.Context())
				_, err = conn.Exec(r.Context(), "insert into a default values")
			}
			if err == nil {
				_, err = conn.Exec(r.Context(), "insert into b default values")
			}
			if err != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		case "/broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "/stream":
			_, _ = w.Write(make([]byte, 16<<10))
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}))
	// It stays, with its pprof port open, so that only diaglab can notice whose the other port is.
	fmt.Fprintln(os.Stderr, err)
	time.Sleep(time.Minute)
}

// tellPort lets the test take the first port that was chosen, before the service binds it.
func tellPort() {
	if _, err := os.Stat("taken"); err == nil {
		return
	}
	_ = os.WriteFile("port.tmp", []byte(os.Getenv("PORT")), 0o600)
	_ = os.Rename("port.tmp", "port")
	for {
		if _, err := os.Stat("taken"); err == nil {
			return
		}
		time.Sleep(time.Millisecond)
	}
}
