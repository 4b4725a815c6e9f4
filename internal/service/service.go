// Package service is what the lab's services share: listeners, executors, stop
// hooks and counters. It holds no bug.
package service

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/diaglab/diaglab/internal/disguise"
)

// ExitStopped is the status after SIGTERM, by the shell's convention. By itself it proves nothing.
const ExitStopped = 128 + int(syscall.SIGTERM)

// Spec is what a service is told over its pipe.
type Spec struct {
	// Also is the profile of a second fault, if there is one.
	Profile, Also, Variant string
	// Hold is how long slow work takes.
	Hold time.Duration
	// Scale multiplies the service's other times, so that a missed window can be widened.
	Scale int
	// ByHand has the service hold its own writes, since no driver holds a lock.
	ByHand   bool
	Disguise disguise.Disguise
	Herring  Herring
}

// Scaled applies Scale to a time.
func (s Spec) Scaled(d time.Duration) time.Duration { return d * time.Duration(max(s.Scale, 1)) }

// Grace is how long the service has to stop.
func (s Spec) Grace() time.Duration {
	if s.ByHand {
		return 10*time.Second + s.Hold
	}
	return s.Scaled(750*time.Millisecond) + s.Hold
}

// Service is one running instance. A family sets it up before it listens.
type Service struct {
	Spec
	disguise.Names
	Args     []string
	Log      *slog.Logger
	Counters expvar.Map
	Server   http.Server
	// Life ends at the rescue. Work that outlives its request runs under it.
	Life context.Context
	// AfterListen, if set, runs while the service already takes requests.
	AfterListen func() error
	// RunHooks runs the stop hooks.
	RunHooks func([]Hook) error

	mux     http.ServeMux
	hooks   []Hook
	endLife context.CancelFunc

	mu       sync.Mutex
	reclaims []func()
}

// New makes a service that does not listen yet.
func New(spec Spec, args []string) *Service {
	s := &Service{Spec: spec, Names: spec.Disguise.Names(), Args: args, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), RunHooks: RunEveryHook}
	s.Life, s.endLife = context.WithCancel(context.Background())
	s.Server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Log.Info("request", "method", r.Method, "path", r.URL.RequestURI())
		s.mux.ServeHTTP(w, r)
	})
	return s
}

// Handle adds a route.
func (s *Service) Handle(method, path string, handler http.HandlerFunc) {
	s.mux.Handle(method+" "+path, handler)
}

// Run sets the service up, serves until SIGTERM, stops, and returns the exit status.
func (s *Service) Run(setup func(*Service) error) int {
	// With threads to spare, spinning workers cannot keep the pprof listener from the CPU. A family with none may lower this.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 4))
	// The handler only asks for a stop. It stays installed, so a second SIGTERM changes nothing.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	s.Disguise.Background()
	s.mislead()
	if err := s.start(setup); err != nil {
		s.Log.Error("cannot start", "error", err)
		return 1
	}
	<-stop
	s.Log.Info("stopping")
	if err := s.Stop(); err != nil {
		s.Log.Warn("stop hooks failed", "error", err)
	}
	s.Log.Info("closed")
	return ExitStopped
}

func (s *Service) start(setup func(*Service) error) error {
	if err := setup(s); err != nil {
		return err
	}
	for _, l := range []struct {
		port   string
		server *http.Server
	}{{"ADMIN_PORT", &http.Server{Handler: s.admin()}}, {"PORT", &s.Server}} {
		listener, err := net.Listen("tcp4", "127.0.0.1:"+os.Getenv(l.port))
		if err != nil {
			return err
		}
		go func() { _ = l.server.Serve(listener) }() // it ends with the server or the process
	}
	s.Log.Info("listening", "service", s.Service)
	if s.AfterListen != nil {
		return s.AfterListen()
	}
	return nil
}

// Drain closes the listener and waits, within the grace period, for requests under way.
func (s *Service) Drain() error {
	ctx, cancel := context.WithTimeout(context.Background(), s.Grace()*4/5)
	defer cancel()
	return s.Server.Shutdown(ctx)
}

// Reclaim notes something for the rescue to give back, should the service forget.
func (s *Service) Reclaim(giveBack func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reclaims = append(s.reclaims, giveBack)
}

// Status is an error with its HTTP status.
type Status struct {
	Code   int
	Reason string
}

func (s Status) Error() string { return s.Reason }

// Reply answers 200, or the error's status.
func Reply(w http.ResponseWriter, err error) {
	if err == nil {
		fmt.Fprintln(w, "ok")
		return
	}
	status, ok := errors.AsType[Status](err)
	if !ok {
		status = Status{http.StatusInternalServerError, err.Error()}
	}
	if status.Code == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, status.Reason, status.Code)
}

// OK is a health check that speaks of the process alone.
func OK(w http.ResponseWriter, _ *http.Request) { Reply(w, nil) }
