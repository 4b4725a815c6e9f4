package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"
)

// events drips a few bytes at a time. What it takes comes back 200 ms late.
func (s *server) events(w http.ResponseWriter, r *http.Request) {
	select {
	case s.seats <- struct{}{}:
	default:
		http.Error(w, "full", http.StatusServiceUnavailable)
		return
	}
	release, err := s.subscribe(r.Context())
	if err != nil {
		<-s.seats
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	switch bug {
	case "seat-leak":
	case "sound-seat-back-late":
		defer time.AfterFunc(time.Second, func() { <-s.seats })
	default:
		<-s.seats
	}
	late := 200 * time.Millisecond
	if bug == "sound-very-late" {
		late = 700 * time.Millisecond
	}
	defer time.AfterFunc(late, release)
	s.relay(w, r)
}

func (s *server) relay(w http.ResponseWriter, r *http.Request) {
	gone := r.Context().Done()
	if bug == "ignores-context" || bug == "ignores-write-errors" {
		gone = nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	updates := make(chan int)
	go produce(ctx, updates)
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case n := <-updates:
			fmt.Fprintf(w, "data: %d\n\n", n)
			http.NewResponseController(w).Flush()
		case <-gone:
			return
		case <-s.closing:
			return
		}
	}
}

func produce(ctx context.Context, updates chan<- int) {
	for n := 0; n < 2 || bug != "ignores-context" && bug != "sound-quiet"; n++ {
		if bug == "bare-send" {
			updates <- n
		} else {
			select {
			case updates <- n:
			case <-ctx.Done():
				return
			}
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// subscribe takes a snapshot transaction and a buffer file, and tells the hub.
func (s *server) subscribe(ctx context.Context) (release func(), err error) {
	if _, err := s.audit(); err != nil {
		return nil, err
	}
	if bug == "body-not-closed" {
		send(context.Background(), http.MethodGet, "/articles")
	} else {
		call(ctx, http.MethodGet, "/articles")
	}
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	buffer, err := os.CreateTemp("", "events-*")
	if err != nil {
		tx.Rollback(ctx)
		return nil, err
	}
	s.buffers.Store(buffer, true)
	return func() {
		if bug != "no-rollback" {
			tx.Rollback(context.Background())
		}
		if bug == "buffer-left-open" {
			return
		}
		s.buffers.Delete(buffer)
		buffer.Close()
		if bug != "buffer-left-on-disk" {
			os.Remove(buffer.Name())
		}
	}, nil
}
