// Package driver replays a probe on a target and returns what it saw. It knows no fault.
package driver

import (
	"context"

	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/driver/rig"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// Run starts the target afresh, replays the probe, and stops the target. The
// bundle is never nil: after an error it holds what was gathered, marked incomplete.
func Run(ctx context.Context, t *target.Target, p probe.Probe, server rig.Postgres) (*evidence.Bundle, error) {
	r := rig.New(ctx, t, server)
	if r.Err() == nil {
		p.Replay(r)
		r.End()
	}
	return r.Close(p.Name)
}
