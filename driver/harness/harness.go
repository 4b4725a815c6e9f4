// Package harness is what a probe works with: the service's processes, its
// database and its stub dependency, and the record of what was seen.
//
// The first error, or a crash of the service, stops the harness. Later calls then
// return at once, so that a probe reads as a plain sequence and still leaves
// what it gathered.
package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/proc"
)

// Postgres supplies the server. It is called only for a target that needs one.
type Postgres func(context.Context) (*postgres.Server, error)

// Harness runs one target once. Steps and instances are started from one
// goroutine; requests and observations may come from any.
type Harness struct {
	Target *target.Target
	// DB is nil for a target without a database.
	DB   *Database
	Stub *Stub
	// Gate is nil unless the target is gated.
	Gate *gate.Gate
	// OnKeep, if set, is told of each observation as it is kept, one at a time.
	OnKeep func(*evidence.Observation)

	workspace
	record *record
	server Postgres
	ctx    context.Context
	fail   context.CancelCauseFunc
	began  time.Time
	keys   [8]string
	// salt keeps what a digest stands for from being guessed. No bundle holds it.
	salt string
	// sharedPorts are those that a command of Target.Services names.
	sharedPorts placeholders
	services    []*proc.Process
	instances   []*Instance
	requests    sync.WaitGroup
	wrote       atomic.Bool
	before      preparation
	// goServers has the process of each instance that SIGQUIT would go to, and catchesQuit is set once that has brought no dump.
	goServers   map[*Instance]int
	catchesQuit bool

	mu    sync.Mutex
	step  evidence.Step
	round int
	// understood has the roles to which any reply is now evidence, not a mistake in the target.
	understood map[evidence.Role]bool
}

// New prepares the target's surroundings. Always call Close.
func New(ctx context.Context, t *target.Target, server Postgres) *Harness {
	h := blank(ctx, t, server)
	h.Fail(h.prepare())
	return h
}

func blank(ctx context.Context, t *target.Target, server Postgres) *Harness {
	h := &Harness{Target: t, record: &record{firstSuccess: map[string]outline{}}, server: server, step: evidence.StepStart, salt: rand.Text(), goServers: map[*Instance]int{}, understood: map[evidence.Role]bool{evidence.RoleUpload: true, evidence.RoleRequest: true, evidence.RoleBefore: true}}
	h.ctx, h.fail = context.WithCancelCause(ctx)
	for i := range h.keys {
		h.keys[i] = uuid.NewString()
	}
	h.began = time.Now()
	h.Stub = newStub(h)
	if t.Database != target.NoDatabase {
		h.DB = &Database{harness: h}
		if t.Write != nil {
			h.DB.table, h.DB.rows = t.Write.Table, t.Write.Rows
		}
	}
	return h
}

func (h *Harness) prepare() error {
	if err := h.open(h.Target); err != nil {
		return err
	}
	for i, key := range h.keys {
		h.redactor.Hide(key, fmt.Sprintf("key-%d", i+1))
	}
	if h.DB != nil {
		if err := h.DB.create(h.server); err != nil {
			return err
		}
	}
	if err := h.Stub.listen(); err != nil {
		return err
	}
	if err := h.startServices(); err != nil {
		return err
	}
	return h.runAll("setup", h.Target.Setup)
}

func (h *Harness) runAll(key string, commands [][]string) error {
	for _, command := range commands {
		if _, err := h.run(h.ctx, h.helper(key, command, h.placeholders(h.scratch.Path), setupTimeout)); err != nil {
			return err
		}
	}
	return nil
}

// Fail stops the harness, unless err is nil.
func (h *Harness) Fail(err error) {
	if err != nil {
		h.fail(err)
	}
}

// Warn tells the user at once of something that no bundle holds.
func (h *Harness) Warn(format string, args ...any) {
	if warn := h.Target.Search.Warn; warn != nil {
		warn(fmt.Sprintf(format, args...))
	}
}

// Err is what stopped the harness, or nil.
func (h *Harness) Err() error { return context.Cause(h.ctx) }

// Done is closed when the harness stops.
func (h *Harness) Done() <-chan struct{} { return h.ctx.Done() }

// Step names the step, and the round if it has several, of what follows.
func (h *Harness) Step(step evidence.Step, round int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.step, h.round = step, round
}

// Now is the time on the bundle's clock.
func (h *Harness) Now() evidence.Millis { return Millis(time.Since(h.began)) }

// Millis converts a duration, to the microsecond.
func Millis(d time.Duration) evidence.Millis {
	return evidence.Millis(math.Round(float64(d)/1e3) / 1e3)
}

// Duration converts back.
func Duration(m evidence.Millis) time.Duration { return time.Duration(m * 1e6) }

// begin starts an observation in the current step.
func (h *Harness) begin(instance int) *evidence.Observation {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.Now()
	return &evidence.Observation{At: now, End: now, Step: h.step, Round: h.round, Instance: instance}
}

// observe makes one observation, or a gap in its place. It is not yet kept, so
// that a probe may sample many times and keep the sample that counts.
func (h *Harness) observe(instance int, what string, see func(*evidence.Observation) error) *evidence.Observation {
	o := h.begin(instance)
	blank := *o
	err := h.Err()
	if err == nil {
		err = see(o)
	}
	if err != nil {
		o = &blank
		o.Gap = &evidence.Gap{What: what, Why: h.redactor.Text(err.Error())}
	}
	o.End = h.Now()
	h.redactor.Names(o)
	return o
}

// Keep adds observations to the bundle, once each; nil ones are passed over.
// What was seen after the harness stopped is left out, since the stop
// disturbed it, except for the exchanges that a crash cut short.
func (h *Harness) Keep(observations ...*evidence.Observation) {
	for _, o := range observations {
		if h.Err() == nil || h.cutShort(o) {
			h.keep(o)
		}
	}
}

func (h *Harness) keep(o *evidence.Observation) {
	h.record.mu.Lock()
	defer h.record.mu.Unlock()
	if o != nil && !slices.Contains(h.record.kept, o) {
		h.record.kept = append(h.record.kept, o)
		if h.OnKeep != nil {
			h.OnKeep(o)
		}
	}
}

// Record keeps an action of the driver; instance 0 stands for none.
func (h *Harness) Record(instance int, event evidence.Event) {
	o := h.begin(instance)
	o.Event = &event
	h.Keep(o)
}

// Given records the settings with which the next instance starts.
func (h *Harness) Given(settings evidence.Settings) {
	o := h.begin(len(h.instances) + 1)
	o.Settings = &settings
	h.Keep(o)
}

// Missed records that an observation did not fall inside its window.
func (h *Harness) Missed(what, why string) {
	o := h.begin(0)
	o.Gap = &evidence.Gap{What: what, Why: why, MissedWindow: true}
	h.Keep(o)
}

// Until polls until the condition holds, and reports whether it did within the bound.
func (h *Harness) Until(bound time.Duration, condition func() bool) bool {
	for start := time.Now(); h.Err() == nil; {
		// The clock is read first, so that the last sample starts after the bound even on a stalled machine.
		waited := time.Since(start)
		if condition() {
			return true
		}
		if waited >= bound {
			break
		}
		h.Pause(min(max(waited/8, time.Millisecond), 25*time.Millisecond, bound-waited), nil)
	}
	return false
}

// Pause lets time pass, until early is closed or the harness stops.
func (h *Harness) Pause(d time.Duration, early <-chan struct{}) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-early:
	case <-h.ctx.Done():
	}
}

// Close removes everything that the harness made and returns what it gathered,
// marked incomplete if the error is not nil. A crash of the service is no error.
func (h *Harness) Close(probe evidence.Probe) (*evidence.Bundle, error) {
	err := h.release()
	bundle := &evidence.Bundle{Index: evidence.Index{Format: evidence.Format, Probe: probe, Features: h.Target.Features(), Complete: err == nil}, Observations: h.Kept()}
	if err != nil {
		bundle.Interruption, _, _ = strings.Cut(h.redactor.Text(err.Error()), replyLead)
		if h.Target.HidesValues {
			bundle.Interruption, _, _ = strings.Cut(bundle.Interruption, outputLead)
		}
	}
	bundle.Number()
	return bundle, err
}

// release removes everything that the harness made, and returns what stopped it, masked.
func (h *Harness) release() error {
	err := h.Err()
	if errors.As(err, new(crash)) {
		err = nil
	}
	h.fail(errClosed)
	h.requests.Wait()
	for _, in := range h.instances {
		in.close()
	}
	for _, service := range h.services {
		service.Kill()
	}
	h.Stub.close()
	if h.Gate != nil {
		h.Gate.Close()
	}
	var cleanup error
	if h.DB != nil {
		cleanup = h.DB.close()
	}
	cleanup = errors.Join(cleanup, h.close())
	if err == nil && cleanup != nil {
		err = fmt.Errorf("clean up: %w", cleanup)
	}
	return h.redactor.Error(err)
}

var errClosed = errors.New("the run is over")
