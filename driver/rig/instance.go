package rig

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
	"sync/atomic"
	"time"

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

	rig     *Rig
	process *proc.Process
	values  placeholders
	output  string
	admin   *observe.Admin
	// strangers are the files of RemovedOnExit that were there before it started, with their times of change.
	strangers map[string]time.Time

	mayExit     atomic.Bool
	pprofHangs  atomic.Int32
	stopStarted time.Time
	finished    bool
}

// Options vary one start.
type Options struct {
	Args []string
	Env  []string
	// Files are created in the instance's TMPDIR.
	Files map[string]string
	// MayRefuse makes an exit before listening an observation, not an error.
	MayRefuse bool
	// Unwatched lets the instance end at any later time without stopping the rig.
	Unwatched bool
}

// Start starts an instance, waits until it is healthy and ready, and signs in.
func (r *Rig) Start() *Instance {
	in := r.Launch(Options{})
	in.AwaitServing()
	return in
}

// Launch starts an instance and waits only until it listens.
func (r *Rig) Launch(options Options) *Instance {
	in := &Instance{Number: len(r.instances) + 1, rig: r, admin: observe.NewAdmin()}
	r.instances = append(r.instances, in)
	err := r.Err()
	for attempt := 1; r.Err() == nil; attempt++ {
		if err = in.launch(options); !errors.Is(err, errPortTaken) || attempt == portAttempts {
			break
		}
		in.process.Kill()
	}
	r.Fail(in.blameStrangers(err))
	if err == nil && !options.Unwatched && (!options.MayRefuse || !in.Exited()) {
		go in.watch()
	}
	return in
}

func (in *Instance) launch(options Options) error {
	started := in.rig.begin(in.Number)
	if err := in.exec(options); err != nil {
		return err
	}
	r, addr := in.rig, in.Address()
	closedAt := started.At
	listening := r.Until(r.Target.StartTimeout, func() bool {
		asked := r.Now()
		if observe.Listening(r.ctx, addr) {
			return true
		}
		closedAt = asked
		return in.Exited()
	})
	var foreign error
	if listening && !in.Exited() {
		// A service that has just died owns no port either, and must not be started again as if one were taken.
		if foreign = in.confirmOwn(addr); foreign != nil {
			r.Pause(lookTimeout, in.process.Done())
		}
	}
	switch {
	case r.Err() != nil:
		return r.Err()
	case in.Exited() && strings.Contains(strings.ToLower(proc.Tail(in.output, 2*tailLines)), "address already in use"):
		return in.explain("%w; does the service take every port from ${PORT} and ${ADMIN_PORT}?", errPortTaken)
	case in.Exited() && options.MayRefuse:
		return nil
	case in.Exited():
		return in.explain("the service ended before it served (%s)", in.process.Exit())
	case !listening:
		return in.explain("the service did not listen on 127.0.0.1:${PORT} within %s", r.Target.StartTimeout)
	case foreign != nil:
		return foreign
	}
	started.End = r.Now()
	started.Event = &evidence.Event{Action: evidence.Started, Span: Millis(time.Duration((started.End - closedAt) * 1e6))}
	r.Keep(started)
	return nil
}

func (in *Instance) exec(options Options) error {
	r := in.rig
	dir, err := os.MkdirTemp(r.scratch.Path, "")
	if err != nil {
		return err
	}
	tmp := filepath.Join(dir, "tmp")
	if err := os.Mkdir(tmp, 0o700); err != nil {
		return err
	}
	// The kernel names open files by their real paths.
	if tmp, err = filepath.EvalSymlinks(tmp); err != nil {
		return err
	}
	r.redactor.Hide(tmp, "$TMPDIR")
	for name, content := range options.Files {
		if err := os.WriteFile(filepath.Join(tmp, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	in.values, in.output = r.placeholders(tmp), filepath.Join(dir, "output")
	in.noteStrangers()
	command := proc.Command{
		Args: in.values.expandAll(slices.Concat(r.Target.Start, options.Args)),
		Env:  append(r.environment(in.values), options.Env...),
		Dir:  r.Target.Dir, Output: in.output, Mark: r.mark,
	}
	if r.Target.Stdin != "" {
		command.Stdin = []byte(r.Target.Stdin)
	}
	in.process, err = proc.Start(command)
	return err
}

// confirmOwn makes sure that requests will reach the instance and nothing else.
func (in *Instance) confirmOwn(addr string) error {
	r := in.rig
	ports := []int{portOf(addr)}
	if r.Target.Pprof != "" {
		pprof, err := url.Parse(in.values.expand(r.Target.Pprof))
		if err != nil {
			return fmt.Errorf("pprof: %w", err)
		}
		if !r.Until(pprofLag, func() bool { return observe.Listening(r.ctx, pprof.Host) || in.Exited() }) {
			return in.explain("nothing listens at pprof: %s; serve net/http/pprof there, or leave the key out", r.Target.Pprof)
		}
		ports = append(ports, portOf(pprof.Host))
	}
	owned, err := in.tree().ListensOn(r.ctx, ports...)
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

// watch stops the rig if the service dies: what a dead service does not answer proves nothing.
func (in *Instance) watch() {
	select {
	case <-in.process.Done():
		in.failIfDead()
	case <-in.rig.Done():
	}
}

func (in *Instance) failIfDead() {
	if in.Exited() && !in.mayExit.Load() {
		in.rig.Fail(in.explain("the service ended in the middle of the probe (%s)", in.process.Exit()))
	}
}

// AwaitServing waits until the instance is healthy and ready, and signs in.
func (in *Instance) AwaitServing() {
	r := in.rig
	in.AwaitOK(evidence.RoleHealth, r.Target.Health)
	if r.Target.Ready != nil {
		in.AwaitOK(evidence.RoleReady, *r.Target.Ready)
	}
	in.SignIn()
}

// SignIn runs the commands of the target's variables against this instance.
func (in *Instance) SignIn() {
	r := in.rig
	for _, v := range r.Target.Vars {
		if v.Command == nil || r.Err() != nil {
			continue
		}
		command := r.helper("vars."+v.Name, v.Command, in.values, r.Target.StartTimeout)
		command.printsSecret = true
		value, err := r.run(r.ctx, command)
		if err == nil && (value == "" || strings.ContainsAny(value, "\r\n")) {
			err = fmt.Errorf("the command for vars.%s must print one line: the value", v.Name)
		}
		r.Fail(err)
		r.redactor.Secret(v.Name, value)
		in.values[v.Name] = value
	}
}

// ShareSignIn has the instance accept another's credentials, as clients keep theirs through a rollout.
func (in *Instance) ShareSignIn(other *Instance) {
	for _, v := range in.rig.Target.Vars {
		if in.rig.Err() == nil {
			in.values[v.Name] = other.values[v.Name]
		}
	}
}

// AwaitOK repeats a request until it succeeds, and keeps the first and the last try.
func (in *Instance) AwaitOK(role evidence.Role, request target.Request) {
	r := in.rig
	var first, last *evidence.Observation
	ok := r.Until(r.Target.StartTimeout, func() bool {
		last = in.Ask(Request{Role: role, Request: request, Unkept: true}, r.Target.StartTimeout)
		first = cmp.Or(first, last)
		return last.HTTP.OK()
	})
	r.Keep(first, last)
	if !ok && r.Err() == nil {
		r.Fail(in.blameStrangers(in.explain("%s did not succeed within %s (last: %s)", last.HTTP.Request(), r.Target.StartTimeout, last.HTTP.Answer())))
	}
}

// explain makes an error that ends with the instance's last output.
func (in *Instance) explain(format string, args ...any) error {
	return fmt.Errorf("%w%s", fmt.Errorf(format, args...), in.rig.outputEnd(in.output))
}

// Address is where the instance takes requests.
func (in *Instance) Address() string { return "127.0.0.1:" + in.values["PORT"] }

// Expand fills in the instance's placeholders.
func (in *Instance) Expand(s string) string { return in.values.expand(s) }

// OutputFile is where the instance's output goes.
func (in *Instance) OutputFile() string { return in.output }

// PID is the id of the started process. The rig must not have stopped before it started.
func (in *Instance) PID() int { return in.process.PID() }

// Exited reports whether the started process has ended. Its descendants may live on.
func (in *Instance) Exited() bool {
	return in.process == nil || closed(in.process.Done())
}

// Listening reports whether the instance's port still takes connections.
func (in *Instance) Listening() bool {
	return !in.Exited() && observe.Listening(in.rig.ctx, in.Address())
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
