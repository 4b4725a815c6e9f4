// Package attach gets stacks out of a service that offers no endpoint for them.
package attach

import (
	"context"
	"slices"
	"strings"
)

// Service is a process tree whose stacks are wanted.
type Service struct {
	// PIDs lists its processes as they are now, the started one first.
	PIDs func() []int
	// Folder is the private folder that Prepare was given. Paths under Dir are made relative to it.
	Folder, Dir string
}

// Source takes one dump of a service, with nothing in it that is the machine's or a user's.
type Source func(context.Context) ([]byte, error)

// Prepare returns the variables to add to a service's environment, so that it loads what Find then asks for stacks.
func Prepare(folder string, command, env []string) ([]string, error) {
	// Under its permission model Node would refuse to read the script, and end.
	if slices.ContainsFunc(slices.Concat(command, env), func(word string) bool {
		return strings.Contains(word, "--permission") || strings.Contains(word, "--experimental-permission")
	}) {
		return nil, nil
	}
	return preloads(folder, env)
}

// Find returns the source for a service that is listening, or nil if its runtime gives no stacks while it lives.
func Find(s Service) Source {
	// A Python or Node service may have a JVM as its child.
	if source := findPreloaded(s); source != nil {
		return source
	}
	return findJVM(s)
}
