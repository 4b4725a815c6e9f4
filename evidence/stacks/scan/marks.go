package scan

import (
	"slices"
	"strings"
)

// Mark is what a function says of a task that has it on its stack. The low
// 32 bits are a stacks.Trait, and the others are each reader's own.
type Mark uint64

// Marks is every function that a reader knows by name. A name matches as a prefix or, after a star, as a suffix.
type Marks map[Mark][]string

// Lookup returns a function that gives a function's marks, and remembers them.
func (marks Marks) Lookup() func(function string) Mark {
	known := map[string]Mark{}
	return func(function string) Mark {
		found, ok := known[function]
		if ok {
			return found
		}
		for m, names := range marks {
			for _, name := range names {
				if end, isSuffix := strings.CutPrefix(name, "*"); isSuffix && strings.HasSuffix(function, end) || strings.HasPrefix(function, name) {
					found |= m
				}
			}
		}
		known[function] = found
		return found
	}
}

// HasPrefix reports whether s begins with any of the prefixes.
func HasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
