package harness

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/diaglab/diaglab/driver/attach"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
)

// After this many timeouts in a row, the instance is not asked for stacks again.
const maxStackHangs = 2

// findStacks chooses how to get the stacks of an instance that is listening.
func (in *Instance) findStacks() {
	h := in.harness
	if h.Target.Pprof != "" {
		in.stacks = in.pprofStacks
	} else {
		in.stacks = attach.Find(attach.Service{PIDs: in.process.Tree, Folder: in.folder(), Dir: h.Target.Dir})
	}
}

// folder is diaglab's own for the instance, and holds its TMPDIR.
func (in *Instance) folder() string { return filepath.Dir(in.output) }

func (in *Instance) pprofStacks(ctx context.Context) ([]byte, error) {
	h := in.harness
	text, err := in.admin.Stacks(ctx, in.values.expand(h.Target.Pprof), h.Target.Dir)
	if status, ok := errors.AsType[observe.StatusError](err); ok && misdeclared(int(status)) {
		h.Fail(in.explain("the service answered %d at pprof: %s; serve net/http/pprof there with no sign-in or redirect, or leave the key out", int(status), h.Target.Pprof))
	}
	return text, err
}

// HasStacks reports whether the instance gives stacks while it lives.
func (in *Instance) HasStacks() bool { return in.stacks != nil }

// Stacks takes a dump. It is nil unless the instance has stacks, and a gap if taking it failed.
func (in *Instance) Stacks() *evidence.Observation { return in.StacksWithin(observeTimeout) }

// StacksWithin takes a dump, or gives up sooner than Stacks would.
func (in *Instance) StacksWithin(bound time.Duration) *evidence.Observation {
	if !in.HasStacks() {
		return nil
	}
	return in.harness.observe(in.Number, "stacks", func(o *evidence.Observation) error {
		if in.stackHangs.Load() >= maxStackHangs {
			return attach.ErrNoAnswer
		}
		ctx, cancel := context.WithTimeout(in.harness.ctx, min(bound, observeTimeout))
		defer cancel()
		text, err := in.stacks(ctx)
		switch {
		case err == nil:
			in.stackHangs.Store(0)
			o.Stacks, err = evidence.NewStacks(text)
		case ctx.Err() != nil:
			if err = attach.ErrNoAnswer; bound >= observeTimeout {
				in.stackHangs.Add(1)
			}
		}
		return err
	})
}
