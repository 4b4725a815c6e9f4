package harness

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/diaglab/diaglab/driver/attach"
	"github.com/diaglab/diaglab/driver/observe"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/proc"
)

const (
	portAttempts = 3
	// pprofLag is how long after the service's own port its pprof port may open.
	pprofLag = 3 * time.Second
)

var errPortTaken = errors.New("another process listens on the service's port")

// Instance is one started process of the service, with its descendants.
type Instance struct {
	// Number counts instances from 1.
	Number int

	harness *Harness
	process *proc.Process
	values  placeholders
	output  string
	admin   *observe.Admin
	// stacks is nil if the instance gives none while it lives.
	stacks attach.Source
	// strangers are the files of RemovedOnExit that were there before it started, with their times of change.
	strangers map[string]time.Time

	idle        observe.IdleConns
	began       time.Time
	workers     int
	signedIn    atomic.Pointer[session]
	wasHealthy  atomic.Bool
	died        sync.Once
	mayExit     atomic.Bool
	crashed     atomic.Bool
	stackHangs  atomic.Int32
	stopStarted time.Time
	finished    atomic.Bool
}

// Options vary one start.
type Options struct {
	Args []string
	Env  []string
	// Files are created in the instance's TMPDIR.
	Files map[string]string
	// MayRefuse makes an exit before listening an observation, not an error.
	MayRefuse bool
	// Unwatched lets the instance end at any later time without stopping the harness.
	Unwatched bool
}

// Start starts an instance, waits until it is healthy and ready, and signs in.
func (h *Harness) Start() *Instance {
	in := h.Launch(Options{})
	in.AwaitServing()
	return in
}

// Launch starts an instance and waits only until it listens.
func (h *Harness) Launch(options Options) *Instance {
	in := &Instance{Number: h.record.nextInstance(), harness: h, admin: observe.NewAdmin()}
	h.instances = append(h.instances, in)
	err := h.Err()
	for attempt := 1; h.Err() == nil; attempt++ {
		if err = in.launch(options); !errors.Is(err, errPortTaken) || attempt == portAttempts {
			break
		}
		in.process.Kill()
	}
	h.Fail(in.blameStrangers(err))
	if err == nil && !options.Unwatched && (!options.MayRefuse || !in.Exited()) {
		go in.watch()
	}
	return in
}

func (in *Instance) launch(options Options) error {
	started := in.harness.begin(in.Number)
	if err := in.exec(options); err != nil {
		return err
	}
	h, addr := in.harness, in.Address()
	closedAt := started.At
	listening := h.Until(h.Target.StartTimeout, func() bool {
		asked := h.Now()
		if observe.Listening(h.ctx, addr) {
			return true
		}
		closedAt = asked
		return in.Exited()
	})
	var foreign error
	if listening && !in.Exited() {
		// A service that has just died owns no port either, and must not be started again as if one were taken.
		if foreign = in.confirmOwn(addr); foreign != nil {
			h.Pause(observeTimeout, in.process.Done())
		}
	}
	switch {
	case h.Err() != nil:
		return h.Err()
	case in.Exited() && strings.Contains(strings.ToLower(proc.Tail(in.output, 2*tailLines)), "address already in use"):
		return in.explain("%w; does the service take every port from ${PORT} and ${ADMIN_PORT}?", errPortTaken)
	case in.Exited() && options.MayRefuse:
		return nil
	case in.Exited():
		return in.explain("the service ended before it served (%s)", in.process.Exit())
	case !listening:
		return in.explain("the service did not listen on 127.0.0.1:${PORT} within %s", h.Target.StartTimeout)
	case foreign != nil:
		return foreign
	}
	in.findStacks()
	started.End = h.Now()
	started.Event = &evidence.Event{Action: evidence.Started, Span: Millis(Duration(started.End - closedAt))}
	h.Keep(started)
	return nil
}

func (in *Instance) exec(options Options) error {
	h := in.harness
	tmp, output, err := h.processFolder()
	if err != nil {
		return err
	}
	for name, content := range options.Files {
		if err := os.WriteFile(filepath.Join(tmp, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	in.values, in.output = h.placeholders(tmp), output
	in.noteStrangers()
	command := proc.Command{
		Args: in.values.expandAll(slices.Concat(h.Target.Start, options.Args)),
		Env:  append(h.environment(in.values), options.Env...),
		Dir:  h.Target.Dir, Output: in.output, Mark: h.mark,
	}
	if h.Target.Pprof == "" {
		preloads, err := attach.Prepare(in.folder(), command.Args, command.Env)
		if err != nil {
			return err
		}
		command.Env = append(command.Env, preloads...)
	}
	if h.Target.Stdin != "" {
		command.Stdin = []byte(h.Target.Stdin)
	}
	in.began = time.Now()
	in.process, err = proc.Start(command)
	return err
}

// confirmOwn makes sure that requests will reach the instance and nothing else.
func (in *Instance) confirmOwn(addr string) error {
	h := in.harness
	ports := []int{portOf(addr)}
	if h.Target.Pprof != "" {
		pprof, err := url.Parse(in.values.expand(h.Target.Pprof))
		if err != nil {
			return fmt.Errorf("pprof: %w", err)
		}
		if !h.Until(pprofLag, func() bool { return observe.Listening(h.ctx, pprof.Host) || in.Exited() }) {
			return in.explain("nothing listens at pprof: %s; serve net/http/pprof there, or leave the key out", h.Target.Pprof)
		}
		ports = append(ports, portOf(pprof.Host))
	}
	owned, err := in.tree().ListensOn(h.ctx, ports...)
	switch {
	case owned:
		return nil
	case err != nil && !in.Exited():
		return fmt.Errorf("list the service's sockets: %w", err)
	}
	return in.explain("%w; diaglab sends requests only to processes that it started", errPortTaken)
}

func portOf(addr string) int {
	port, _ := strconv.Atoi(addr[strings.LastIndexByte(addr, ':')+1:])
	return port
}

// AwaitServing waits until the instance is ready, and signs in.
func (in *Instance) AwaitServing() {
	in.AwaitReady()
	in.SignIn()
}

// AwaitReady waits until the instance is healthy and ready in all its workers.
func (in *Instance) AwaitReady() {
	h := in.harness
	in.AwaitOK(evidence.RoleHealth, h.Target.Health)
	if h.Target.Ready != nil {
		in.AwaitOK(evidence.RoleReady, *h.Target.Ready)
	}
	in.Warm()
}

// AwaitOK repeats a request until it succeeds, and keeps the first and the last try.
func (in *Instance) AwaitOK(role evidence.Role, request target.Request) {
	h := in.harness
	var first, last *evidence.Observation
	ok := h.Until(h.Target.StartTimeout, func() bool {
		last = in.Ask(Request{Role: role, Request: request, Unkept: true}, h.Target.StartTimeout)
		first = cmp.Or(first, last)
		return last.HTTP.OK()
	})
	h.Keep(first, last)
	if !ok && h.Err() == nil {
		h.Fail(in.blameStrangers(in.explain("%s did not succeed within %s (last: %s)", last.HTTP.Request(), h.Target.StartTimeout, last.HTTP.Answer())))
	}
}

// explain makes an error that ends with the instance's last output.
func (in *Instance) explain(format string, args ...any) error {
	return fmt.Errorf("%w%s", fmt.Errorf(format, args...), in.harness.outputEnd(in.output))
}

// WarnWithOutput shows the user the instance's last output, if it has any.
func (in *Instance) WarnWithOutput(lead string) {
	if end := in.harness.outputEnd(in.output); strings.HasPrefix(end, outputLead) {
		in.harness.Warn("%s%s", lead, end)
	}
}

// Address is where the instance takes requests.
func (in *Instance) Address() string { return "127.0.0.1:" + in.values["PORT"] }

// Expand fills in the instance's placeholders.
func (in *Instance) Expand(s string) string { return in.session().with(in.values).expand(s) }

// OutputFile is where the instance's output goes.
func (in *Instance) OutputFile() string { return in.output }

// PID is the id of the started process. The harness must not have stopped before it started.
func (in *Instance) PID() int { return in.process.PID() }

// Exited reports whether the started process has ended. Its descendants may live on.
func (in *Instance) Exited() bool {
	return in.process == nil || closed(in.process.Done())
}

// Listening reports whether the instance's port still takes connections.
func (in *Instance) Listening() bool {
	return !in.Exited() && observe.Listening(in.harness.ctx, in.Address())
}

// Gone reports whether nothing of the instance is left.
func (in *Instance) Gone() bool { return in.Exited() && len(in.tree()) == 0 }

func (in *Instance) tree() observe.Tree {
	if in.process == nil {
		return nil
	}
	return in.process.Tree()
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
