// Package rig is what a probe works with: the service's processes, its
// database and its stub dependency, and the record of what was seen.
//
// The first error stops the rig. Later calls then return at once, so that a
// probe reads as a plain sequence and still leaves what it gathered.
package rig

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
)

// Postgres supplies the server. It is called only for a target that needs one.
type Postgres func(context.Context) (*postgres.Server, error)

// Rig runs one target once. Steps and instances are started from one
// goroutine; requests and observations may come from any.
type Rig struct {
	Target *target.Target
	// DB is nil for a target without a database.
	DB   *Database
	Stub *Stub
	// OnKeep, if set, is told of each observation as it is kept, one at a time.
	OnKeep func(*evidence.Observation)

	workspace
	ctx       context.Context
	fail      context.CancelCauseFunc
	began     time.Time
	keys      [4]string
	instances []*Instance
	requests  sync.WaitGroup

	mu       sync.Mutex
	step     evidence.Step
	round    int
	kept     evidence.Observations
	accepted map[evidence.Role]bool
}

// New prepares the target's surroundings. Always call Close.
func New(ctx context.Context, t *target.Target, server Postgres) *Rig {
	r := &Rig{Target: t, step: evidence.StepStart, accepted: map[evidence.Role]bool{}}
	r.ctx, r.fail = context.WithCancelCause(ctx)
	for i := range r.keys {
		r.keys[i] = uuid.NewString()
	}
	r.began = time.Now()
	r.Stub = newStub(r)
	if t.Database != target.NoDatabase {
		r.DB = &Database{rig: r}
	}
	r.Fail(r.prepare(server))
	return r
}

func (r *Rig) prepare(server Postgres) error {
	if err := r.open(r.Target); err != nil {
		return err
	}
	for i, key := range r.keys {
		r.redactor.Hide(key, fmt.Sprintf("key-%d", i+1))
	}
	if err := r.Stub.listen(); err != nil {
		return err
	}
	if r.DB != nil {
		if err := r.DB.create(server); err != nil {
			return err
		}
	}
	for _, command := range r.Target.Setup {
		if _, err := r.run(r.ctx, r.helper("setup", command, r.placeholders(r.scratch.Path), setupTimeout)); err != nil {
			return err
		}
	}
	return nil
}

// Fail stops the rig, unless err is nil.
func (r *Rig) Fail(err error) {
	if err != nil {
		r.fail(err)
	}
}

// Err is what stopped the rig, or nil.
func (r *Rig) Err() error { return context.Cause(r.ctx) }

// Done is closed when the rig stops.
func (r *Rig) Done() <-chan struct{} { return r.ctx.Done() }

// Step names the step, and the round if it has several, of what follows.
func (r *Rig) Step(step evidence.Step, round int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.step, r.round = step, round
}

// Now is the time on the bundle's clock.
func (r *Rig) Now() evidence.Millis { return Millis(time.Since(r.began)) }

// Millis converts a duration, to the microsecond.
func Millis(d time.Duration) evidence.Millis {
	return evidence.Millis(math.Round(float64(d)/1e3) / 1e3)
}

// begin starts an observation in the current step.
func (r *Rig) begin(instance int) *evidence.Observation {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Now()
	return &evidence.Observation{At: now, End: now, Step: r.step, Round: r.round, Instance: instance}
}

// look makes one observation, or a gap in its place. It is not yet kept, so
// that a probe may look many times and keep the look that counts.
func (r *Rig) look(instance int, what string, see func(*evidence.Observation) error) *evidence.Observation {
	o := r.begin(instance)
	blank := *o
	err := r.Err()
	if err == nil {
		err = see(o)
	}
	if err != nil {
		o = &blank
		o.Gap = &evidence.Gap{What: what, Why: r.redactor.Text(err.Error())}
	}
	o.End = r.Now()
	r.redactor.Names(o)
	return o
}

// Keep adds observations to the bundle, once each; nil ones are passed over.
// What was seen after the rig stopped is left out, since the stop disturbed it.
func (r *Rig) Keep(observations ...*evidence.Observation) {
	if r.Err() == nil {
		r.keep(observations...)
	}
}

func (r *Rig) keep(observations ...*evidence.Observation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range observations {
		if o != nil && !slices.Contains(r.kept, o) {
			r.kept = append(r.kept, o)
			if r.OnKeep != nil {
				r.OnKeep(o)
			}
		}
	}
}

// Note records an action of the driver; instance 0 stands for none.
func (r *Rig) Note(instance int, action evidence.Action, span time.Duration) {
	o := r.begin(instance)
	o.Event = &evidence.Event{Action: action, Span: Millis(span)}
	r.Keep(o)
}

// Given records the settings with which the next instance starts.
func (r *Rig) Given(settings evidence.Settings) {
	o := r.begin(len(r.instances) + 1)
	o.Settings = &settings
	r.Keep(o)
}

// Missed records that an observation did not fall inside its window.
func (r *Rig) Missed(what, why string) {
	o := r.begin(0)
	o.Gap = &evidence.Gap{What: what, Why: why, MissedWindow: true}
	r.Keep(o)
}

// Until polls until the condition holds, and reports whether it did within the bound.
func (r *Rig) Until(bound time.Duration, condition func() bool) bool {
	for start := time.Now(); r.Err() == nil; {
		// Read before looking, so that the last look starts after the bound, however long we were kept waiting.
		waited := time.Since(start)
		if condition() {
			return true
		}
		if waited >= bound {
			break
		}
		r.Pause(min(max(waited/8, time.Millisecond), 25*time.Millisecond, bound-waited), nil)
	}
	return false
}

// Pause lets time pass, until early is closed or the rig stops.
func (r *Rig) Pause(d time.Duration, early <-chan struct{}) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-early:
	case <-r.ctx.Done():
	}
}

// Close removes everything that the rig made and returns what it gathered,
// marked incomplete if the error is not nil.
func (r *Rig) Close(probe evidence.Probe) (*evidence.Bundle, error) {
	err := r.Err()
	r.fail(errClosed)
	r.requests.Wait()
	for _, in := range r.instances {
		in.close()
	}
	r.Stub.close()
	var cleanup error
	if r.DB != nil {
		cleanup = r.DB.close()
	}
	cleanup = errors.Join(cleanup, r.close())
	if err == nil && cleanup != nil {
		err = fmt.Errorf("clean up: %w", cleanup)
	}

	bundle := &evidence.Bundle{Index: evidence.Index{Format: evidence.Format, Probe: probe, Features: r.Target.Features(), Complete: err == nil}, Observations: r.kept}
	if err != nil {
		bundle.Interruption = r.redactor.Text(err.Error())
	}
	bundle.Number()
	return bundle, r.redactor.Error(err)
}

var errClosed = errors.New("the run is over")
