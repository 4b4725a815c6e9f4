// Package capture takes read-only snapshots of a process that someone else
// started. It signals nothing but a JVM, which it attaches to as jcmd does.
package capture

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/diaglab/diaglab/driver/attach"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/proc"
)

const observeTimeout = 10 * time.Second

// Options say what to observe, and how often.
type Options struct {
	PID int
	// Pprof and DatabaseURL may be empty.
	Pprof, DatabaseURL string
	Snapshots          int
	Every              time.Duration
}

type capturer struct {
	Options
	bundle   *evidence.Bundle
	began    time.Time
	round    int
	admin    *observe.Admin
	stacks   attach.Source
	db       *pgx.Conn
	redactor *observe.Redactor
}

// Take makes the snapshots. A source that fails at once is an error, and one
// that fails later a gap. After an error the bundle has what was gathered.
func Take(ctx context.Context, options Options, progress func(snapshot int)) (*evidence.Bundle, error) {
	c := &capturer{Options: options, began: time.Now(), admin: observe.NewAdmin(), redactor: observe.NewRedactor()}
	c.bundle = &evidence.Bundle{Index: evidence.Index{Format: evidence.Format, Probe: evidence.Capture, Features: []evidence.Feature{}}}
	defer c.admin.Close()
	err := c.take(ctx, progress)
	if c.bundle.Complete = err == nil; err != nil {
		c.bundle.Interruption = c.redactor.Text(err.Error())
	}
	c.bundle.Number()
	return c.bundle, err
}

func (c *capturer) take(ctx context.Context, progress func(snapshot int)) (err error) {
	if len(proc.Descendants(c.PID)) == 0 {
		return whyUnseen(c.PID, "/proc")
	}
	if c.DatabaseURL != "" {
		if c.db, err = postgres.ConnectReadOnly(ctx, c.DatabaseURL); err != nil {
			return err
		}
		defer c.db.Close(context.WithoutCancel(ctx))
		c.bundle.Features = append(c.bundle.Features, evidence.HasDatabase)
	}
	if c.findStacks(); c.stacks != nil {
		c.bundle.Features = append(c.bundle.Features, evidence.HasStacks)
	}
	for c.round = 1; ; c.round++ {
		progress(c.round)
		if err := c.snapshot(ctx); err != nil || c.round == c.Snapshots {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(c.Every):
		}
	}
}

// findStacks attaches to nothing where the user has named a source.
func (c *capturer) findStacks() {
	if c.Pprof != "" {
		c.stacks = func(ctx context.Context) ([]byte, error) { return c.admin.Stacks(ctx, c.Pprof, "") }
		return
	}
	// The named process comes before its descendants, whatever their runtimes.
	tree := proc.Descendants(c.PID)
	if c.stacks = attach.PySpy([]int{c.PID}); c.stacks != nil {
		return
	}
	switch source, err := attach.JVM(tree); {
	case errors.Is(err, attach.ErrNoJVM):
		c.stacks = attach.PySpy(tree)
	case err != nil:
		c.stacks = func(context.Context) ([]byte, error) { return nil, err }
	default:
		c.stacks = source
	}
}

func (c *capturer) seeStacks(ctx context.Context, o *evidence.Observation) error {
	text, err := c.stacks(ctx)
	if err == nil {
		o.Stacks, err = evidence.NewStacks(text)
	}
	return err
}

// seeStacksOrGap is for a source that the user did not ask for, whose failure must not end the capture.
func (c *capturer) seeStacksOrGap(ctx context.Context, o *evidence.Observation) error {
	if err := c.seeStacks(ctx, o); err != nil && ctx.Err() == nil {
		o.Gap = &evidence.Gap{What: "stacks", Why: c.redactor.Text(err.Error())}
	}
	return ctx.Err()
}

func (c *capturer) snapshot(ctx context.Context) error {
	tree := observe.Tree(proc.Descendants(c.PID))
	if len(tree) == 0 {
		return fmt.Errorf("process %d ended before snapshot %d", c.PID, c.round)
	}
	var sockets *evidence.Sockets
	for _, source := range []struct {
		what   string
		wanted bool
		see    func(context.Context, *evidence.Observation) error
	}{
		{"stacks from --pprof", c.Pprof != "", c.seeStacks},
		{"stacks", c.Pprof == "" && c.stacks != nil, c.seeStacksOrGap},
		{"descriptors (run as the process's user)", true, func(ctx context.Context, o *evidence.Observation) (err error) {
			o.Descriptors, err = tree.Descriptors(ctx, "")
			return err
		}},
		{"CPU time", true, func(ctx context.Context, o *evidence.Observation) (err error) {
			o.CPU, err = tree.CPU(ctx)
			return err
		}},
		{"sockets", true, func(ctx context.Context, o *evidence.Observation) (err error) {
			sockets, err = tree.Sockets(ctx, c.peers())
			o.Sockets = sockets
			return err
		}},
		{"database sessions", c.db != nil, func(ctx context.Context, o *evidence.Observation) (err error) {
			o.Sessions, err = c.sessions(ctx, sockets)
			return err
		}},
	} {
		if source.wanted {
			if err := c.observe(ctx, source.what, source.see); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *capturer) observe(ctx context.Context, what string, see func(context.Context, *evidence.Observation) error) error {
	bounded, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	blank := evidence.Observation{At: harness.Millis(time.Since(c.began)), Step: evidence.StepSnapshot, Round: c.round, Instance: 1}
	o := blank
	switch err := see(bounded, &o); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
	case errors.Is(err, context.DeadlineExceeded):
		// A process in trouble may not answer, and its other sources are worth having.
		o = blank
		o.Gap = &evidence.Gap{What: what, Why: "no answer within " + observeTimeout.String()}
	case c.round == 1:
		return fmt.Errorf("cannot read %s: %w", what, err)
	default:
		o = blank
		o.Gap = &evidence.Gap{What: what, Why: "it failed"} // the error may name a host
	}
	c.redactor.Names(&o)
	o.End = harness.Millis(time.Since(c.began))
	c.bundle.Observations = append(c.bundle.Observations, &o)
	return nil
}

func (c *capturer) peers() map[int]string {
	if c.db == nil {
		return nil
	}
	return map[int]string{int(c.db.Config().Port): "database"}
}

// sessions picks the process's own by their client ports. Behind a proxy or a
// Unix socket there are none to go by, and it gives all of the database's.
func (c *capturer) sessions(ctx context.Context, sockets *evidence.Sockets) (*evidence.Sessions, error) {
	const others = "datname = current_database() and pid <> pg_backend_pid() and "
	var ports []string
	if sockets != nil {
		for _, s := range sockets.List {
			if s.Peer == "database" {
				ports = append(ports, strconv.Itoa(s.LocalPort))
			}
		}
	}
	own, err := observe.Sessions(ctx, c.db, others+"client_port::text = any(string_to_array($1, ','))", strings.Join(ports, ","))
	if err != nil || len(own.List) > 0 {
		return own, err
	}
	all, err := observe.Sessions(ctx, c.db, others+"coalesce(backend_type, $1) = $1", "client backend")
	all.Unattributed = len(all.List) > 0
	return all, err
}
