// Package jvm reads that runtime's dumps.
package jvm

import (
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

type reader struct{}

// NewReader makes a reader that knows no form yet.
func NewReader(*scan.Log) scan.Reader { return reader{} }

func (reader) Header([]byte) (int, bool)       { return -1, false }
func (reader) Line([]byte)                     {}
func (reader) Frame([]byte) bool               { return false }
func (reader) Finish() ([]*stacks.Dump, error) { return nil, nil }
