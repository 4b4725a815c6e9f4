// Package driver replays a probe on a target and returns what it saw. It knows no fault.
package driver

import (
	"context"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// Run starts the target afresh, replays the probe, and stops the target. The
// bundle is never nil: after an error it holds what was gathered, marked incomplete.
// onKeep, if not nil, is told of each observation as it is made.
func Run(ctx context.Context, t *target.Target, p probe.Probe, server harness.Postgres, onKeep func(*evidence.Observation)) (*evidence.Bundle, error) {
	t = new(*t)
	t.Gated, t.HidesValues = p.Gated, !t.KeepBodies && (p.Gated || p.Name == evidence.Repeat)
	h := harness.New(ctx, t, server)
	h.OnKeep = onKeep
	if h.Err() == nil {
		p.Replay(h)
		h.End()
	}
	return h.Close(p.Name)
}
