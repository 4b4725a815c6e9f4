// Package diaglab holds the files that pin its dependencies, which a learner's module pins alike.
package diaglab

import _ "embed"

// GoMod is the text of go.mod.
//
//go:embed go.mod
var GoMod string

// GoSum is the text of go.sum.
//
//go:embed go.sum
var GoSum string
