package service

import (
	"errors"
	"fmt"
	"slices"
)

// Hook is one step of stopping.
type Hook struct {
	Name string
	Stop func() error
}

// OnStop adds a hook. Hooks run in reverse order of adding, as deferred calls do.
func (s *Service) OnStop(name string, stop func() error) {
	s.hooks = append(s.hooks, Hook{name, stop})
}

// Stop runs the hooks.
func (s *Service) Stop() error { return s.RunHooks(s.hooks) }

// RunEveryHook keeps each failure and lets none end the chain.
func RunEveryHook(hooks []Hook) error {
	var failures []error
	for _, hook := range slices.Backward(hooks) {
		failures = append(failures, hook.Run())
	}
	return errors.Join(failures...)
}

// Run waits for the hook, and turns a panic into an error.
func (h Hook) Run() (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%s: panic: %v", h.Name, v)
		}
	}()
	if err := h.Stop(); err != nil {
		return fmt.Errorf("%s: %w", h.Name, err)
	}
	return nil
}
