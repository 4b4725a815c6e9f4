package lease

import (
	"errors"
	"expvar"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/diaglab/diaglab/internal/service"
)

const (
	permits     = 2
	leasePrefix = "spool-"
)

var errNoPermit = service.Status{Code: http.StatusServiceUnavailable, Reason: "too many streams"}

// leases hands out permits, each with an open file in a folder of its own.
type leases struct {
	root     string
	counters *expvar.Map
	// discard removes a released lease's folder.
	discard func(*leases, string)

	mu   sync.Mutex
	free int
	live map[*lease]bool
	// undeleted has the reason for each folder that could not be removed.
	undeleted map[string]error
}

type lease struct {
	dir  string
	file *os.File
	// release may be called by any number of goroutines at once.
	release func()
}

func newLeases(root string, counters *expvar.Map) *leases {
	l := &leases{root: root, counters: counters, live: map[*lease]bool{}, undeleted: map[string]error{}}
	l.changeFree(permits)
	return l
}

// changeFree reports whether there were enough permits.
func (l *leases) changeFree(by int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.free+by < 0 {
		return false
	}
	l.free += by
	l.counters.Add("permits", int64(by))
	return true
}

// take gives back what it has taken if it fails halfway.
func (l *leases) take() (*lease, error) {
	if !l.changeFree(-1) {
		return nil, errNoPermit
	}
	dir, err := os.MkdirTemp(l.root, leasePrefix)
	if err != nil {
		l.changeFree(1)
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "data"))
	if err != nil {
		l.changeFree(1)
		return nil, errors.Join(err, os.Remove(dir))
	}
	taken := &lease{dir: dir, file: file}
	taken.release = sync.OnceFunc(func() {
		file.Close()
		os.Remove(file.Name())
		l.discard(l, dir)
		l.mu.Lock()
		delete(l.live, taken)
		l.mu.Unlock()
		l.changeFree(1)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.live[taken] = true
	return taken, nil
}

// retryDeletes tries the failed deletes again, and returns those that fail still.
func (l *leases) retryDeletes() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for dir := range l.undeleted {
		if l.undeleted[dir] = os.Remove(dir); l.undeleted[dir] == nil {
			delete(l.undeleted, dir)
		}
	}
	return errors.Join(slices.Collect(maps.Values(l.undeleted))...)
}

// releaseAll goes on to the other leases whatever becomes of one.
func (l *leases) releaseAll() error {
	l.mu.Lock()
	live := slices.Collect(maps.Keys(l.live))
	l.mu.Unlock()
	for _, taken := range live {
		taken.release()
	}
	if err := l.retryDeletes(); err != nil {
		return fmt.Errorf("folders are left: %w", err)
	}
	return nil
}
