package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
)

const (
	maxExports = 3
	exportRows = 50_000_000
)

// exports keeps a spool file for each download under way.
type exports struct {
	stopping context.Context
	mu       sync.Mutex
	spools   map[*os.File]bool
}

func (e *exports) serve(w http.ResponseWriter, _ *http.Request) {
	spool, err := e.open()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	out := io.MultiWriter(w, spool)
	for row := 0; row < exportRows && e.stopping.Err() == nil; row++ {
		if _, err := fmt.Fprintf(out, "%d,widget,9.99\n", row); err != nil {
			return
		}
	}
	e.release(spool)
}

func (e *exports) open() (*os.File, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.spools) >= maxExports {
		return nil, errors.New("too many exports")
	}
	spool, err := os.CreateTemp("", "export-*.csv")
	if err != nil {
		return nil, err
	}
	e.spools[spool] = true
	return spool, nil
}

func (e *exports) release(spool *os.File) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.spools, spool)
	spool.Close()
	os.Remove(spool.Name())
}
