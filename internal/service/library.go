package service

import (
	"context"
	"embed"
)

// Library holds the code that lessons quote, and from which a learner's module takes what its service uses.
//
//go:embed service.go hooks.go executor.go dependencies.go
var Library embed.FS

// AtRescue runs a function at the rescue, unless stop is called first.
func (s *Service) AtRescue(do func()) (stop func() bool) { return context.AfterFunc(s.Life, do) }
