package harness

import (
	"slices"
	"sync"

	"github.com/diaglab/diaglab/evidence"
)

// A record is what a harness and its copies gather together.
type record struct {
	mu   sync.Mutex
	kept evidence.Observations
	// instances counts those that have been started.
	instances int
	// firstSuccess has the outline of that reply to each request.
	firstSuccess map[string]outline
}

// Copy prepares the target's surroundings again, with another database, and keeps
// what is seen there in the same bundle. Always call Discard on it.
func (h *Harness) Copy() *Harness {
	c := blank(h.ctx, h.Target, h.server)
	c.record, c.began, c.salt, c.redactor, c.OnKeep = h.record, h.began, h.salt, h.redactor, h.OnKeep
	c.Fail(c.prepare())
	return c
}

// Discard removes a copy. What stopped it stops the harness too.
func (h *Harness) Discard(c *Harness) {
	c.End()
	h.Fail(c.release())
}

func (r *record) nextInstance() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.instances++
	return r.instances
}

// Kept lists the observations so far, which have no ids yet.
func (h *Harness) Kept() evidence.Observations {
	h.record.mu.Lock()
	defer h.record.mu.Unlock()
	return slices.Clone(h.record.kept)
}

// Begin starts an observation that the caller fills in.
func (h *Harness) Begin() *evidence.Observation { return h.begin(0) }

// Complete ends such an observation, which is then ready to be kept.
func (h *Harness) Complete(o *evidence.Observation) *evidence.Observation {
	o.End = h.Now()
	h.redactor.Names(o)
	return o
}

// Kill ends an instance at once, as kill -9 does, and returns how it ended if it had done so already.
func (in *Instance) Kill() (unasked *evidence.Exit) {
	if in.process == nil {
		return nil
	}
	if in.Exited() && !in.mayExit.Load() {
		unasked = in.exit().Exit
		unasked.Unasked = true
		in.crashed.Store(true)
	}
	in.mayExit.Store(true)
	in.finished.Store(true)
	in.process.Kill()
	return unasked
}
