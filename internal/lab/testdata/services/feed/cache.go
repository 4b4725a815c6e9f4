package main

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	rebuildTime = time.Second
	overlap     = 200 * time.Millisecond
)

type cache struct {
	mu       sync.RWMutex
	version  int
	statsMu  sync.Mutex
	rebuilds int
	calls    atomic.Int64
}

func (c *cache) current() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.version
}

func (c *cache) bump() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version++
}

func (s *server) ping(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Version", strconv.Itoa(s.cache.current()))
	if bug == "nested-acquire" && s.pool.Ping(r.Context()) != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func (s *server) refresh(w http.ResponseWriter, r *http.Request) {
	c := &s.cache
	first := c.calls.Add(1) == 1
	switch bug {
	case "rebuild-under-lock":
		c.mu.Lock()
		defer c.mu.Unlock()
		time.Sleep(rebuildTime)
	case "fetch-under-lock":
		c.mu.Lock()
		defer c.mu.Unlock()
		call(r.Context(), http.MethodGet, "/articles")
	case "timer-under-lock":
		c.mu.Lock()
		defer c.mu.Unlock()
		select {
		case <-time.After(rebuildTime):
		case <-r.Context().Done():
		}
	case "never-unlocks":
		c.mu.Lock()
		time.Sleep(2 * overlap)
	case "rlock-twice":
		if first {
			c.mu.RLock()
			defer c.mu.RUnlock()
			time.Sleep(overlap)
			c.current()
		} else {
			time.Sleep(overlap / 4)
			c.bump()
		}
	case "opposite-orders":
		if first {
			c.countThenBump()
		} else {
			c.bumpThenCount()
		}
	case "nested-acquire":
		if s.recount(r.Context()) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	default:
		time.Sleep(rebuildTime)
		c.bump()
	}
}

func (c *cache) countThenBump() {
	c.statsMu.Lock()
	defer c.statsMu.Unlock()
	time.Sleep(overlap)
	c.bump()
}

func (c *cache) bumpThenCount() {
	c.mu.Lock()
	defer c.mu.Unlock()
	time.Sleep(overlap)
	c.statsMu.Lock()
	defer c.statsMu.Unlock()
	c.rebuilds++
}

func (s *server) recount(ctx context.Context) error {
	return pgx.BeginFunc(ctx, s.pool, func(pgx.Tx) error {
		time.Sleep(2 * overlap)
		_, err := s.pool.Exec(ctx, `select count(*) from app."Posts"`)
		return err
	})
}
