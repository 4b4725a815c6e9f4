package harness

import (
	"context"
	"time"

	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/proc"
)

// observeTimeout bounds one observation.
const observeTimeout = 2 * time.Second

// Each method below returns nil if the target has no such source, and a gap if
// the source failed. None is kept until the probe says so.

// Counters reads what the service says of itself.
func (in *Instance) Counters() *evidence.Observation {
	h := in.harness
	if h.Target.Counters == "" {
		return nil
	}
	return h.observe(in.Number, "counters", func(o *evidence.Observation) (err error) {
		ctx, cancel := context.WithTimeout(h.ctx, observeTimeout)
		defer cancel()
		o.Counters, err = in.admin.Counters(ctx, in.values.expand(h.Target.Counters))
		return err
	})
}

// Descriptors lists what the process tree has open.
func (in *Instance) Descriptors() *evidence.Observation {
	return in.harness.observe(in.Number, "descriptors", func(o *evidence.Observation) (err error) {
		o.Descriptors, err = in.tree().Descriptors(in.harness.ctx, in.values["TMPDIR"])
		return err
	})
}

// Sockets lists the tree's TCP sockets. It takes about 10 ms.
func (in *Instance) Sockets() *evidence.Observation {
	return in.harness.observe(in.Number, "sockets", func(o *evidence.Observation) (err error) {
		peers := map[int]string{portOf(in.values["UPSTREAM_URL"]): "dependency"}
		if port, ok := in.values["DB_PORT"]; ok {
			peers[portOf(port)] = "database"
		}
		o.Sockets, err = in.tree().Sockets(in.harness.ctx, peers)
		return err
	})
}

// CPU reads the tree's processor time.
func (in *Instance) CPU() *evidence.Observation {
	return in.harness.observe(in.Number, "CPU time", func(o *evidence.Observation) (err error) {
		o.CPU, err = in.tree().CPU(in.harness.ctx)
		return err
	})
}

// Processes lists the live part of the tree.
func (in *Instance) Processes() *evidence.Observation {
	return in.harness.observe(in.Number, "processes", func(o *evidence.Observation) error {
		o.Processes = in.tree().Processes(in.harness.ctx, in.PID(), portOf(in.Address()))
		return nil
	})
}

// Children lists the tree with its threads and its unreaped children. Unlike Processes it reads no sockets, so it is cheap.
func (in *Instance) Children() *evidence.Observation {
	return in.harness.observe(in.Number, "child processes", func(o *evidence.Observation) error {
		o.Processes = &evidence.Processes{List: []evidence.Process{}}
		for _, s := range proc.Statuses(in.tree()) {
			o.Processes.List = append(o.Processes.List, evidence.Process{PID: s.PID, Name: s.Name, Main: s.PID == in.PID(), Unreaped: s.Zombie, Threads: s.Threads})
		}
		return nil
	})
}

// TemporaryFiles lists the instance's TMPDIR.
func (in *Instance) TemporaryFiles() *evidence.Observation {
	return in.harness.observe(in.Number, "temporary files", func(o *evidence.Observation) (err error) {
		o.Files, err = observe.TemporaryFiles(in.values["TMPDIR"])
		return err
	})
}
