package harness

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/diaglab/diaglab/evidence"
)

// killedChild is the status with which a wrapper shell reports a SIGKILL.
const killedChild = 128 + int(syscall.SIGKILL)

// A crash stops the harness as an error does, but leaves a complete bundle.
type crash struct {
	instance int
	noticed  evidence.Millis
}

func (c crash) Error() string { return fmt.Sprintf("instance %d ended unasked", c.instance) }

// watch stops the harness if the service dies: what a dead service does not answer proves nothing more.
func (in *Instance) watch() {
	select {
	case <-in.process.Done():
		in.stopIfDead()
	case <-in.harness.Done():
	}
}

// stopIfDead takes an unasked exit as evidence, unless the instance was never healthy or someone else killed it.
func (in *Instance) stopIfDead() {
	if !in.Exited() || in.mayExit.Load() || in.harness.Err() != nil {
		return
	}
	in.died.Do(func() {
		h, exit := in.harness, in.process.Exit()
		if !in.wasHealthy.Load() || exit.Signal == "SIGKILL" || exit.Code == killedChild {
			h.Fail(in.explain("the service ended in the middle of the probe (%s)", exit))
			return
		}
		o := in.exit()
		o.Exit.Unasked = true
		h.Keep(o)
		h.Fail(crash{in.Number, h.Now()})
	})
}

// cutShort reports whether an observation is an exchange that was sent to a crashed instance before the harness stopped.
func (h *Harness) cutShort(o *evidence.Observation) bool {
	c, crashed := errors.AsType[crash](h.Err())
	return crashed && o != nil && o.HTTP != nil && o.Instance == c.instance && o.At <= c.noticed
}
