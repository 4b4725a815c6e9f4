package main

import (
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

// With CATCHES_QUIT the service answers SIGQUIT as many do: it prints its own stacks, and lives on.
func init() {
	if os.Getenv("CATCHES_QUIT") == "" {
		return
	}
	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGQUIT)
	go func() {
		for range quit {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 2)
		}
	}()
}
