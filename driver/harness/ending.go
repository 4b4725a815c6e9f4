package harness

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/proc"
)

// backendLag is how long a session may outlive the process that opened it.
const backendLag = 2 * time.Second

// End stops the instances that the probe left running, and records that their
// database sessions are gone.
func (h *Harness) End() {
	h.Step(evidence.StepEnd, 0)
	var running []*Instance
	parting := h.Target.Parting
	// Only the service may remove its files, and a lock that stayed could block its next start.
	if slices.ContainsFunc(h.instances, (*Instance).hasLastingFiles) {
		parting = max(parting, h.Target.Grace)
	}
	for _, in := range h.instances {
		if !in.finished.Load() && h.Err() == nil {
			running = append(running, in)
			in.rescue()
			in.Terminate(parting)
		}
	}
	for _, in := range running {
		in.AwaitGone(parting)
		in.Finish()
		h.Keep(in.TemporaryFiles())
	}
	h.Keep(h.AwaitNoSessions())
}

// AwaitNoSessions waits for the backends of ended processes, which may still commit.
func (h *Harness) AwaitNoSessions() *evidence.Observation {
	return h.DB.AwaitSessions(backendLag, func(s *evidence.Sessions) bool { return len(s.List) == 0 })
}

// rescue has the service reclaim its leftovers. It is never counted as a repair.
func (in *Instance) rescue() {
	h := in.harness
	if h.Target.Rescue == "" {
		return
	}
	h.Keep(h.observe(in.Number, "the rescue", func(o *evidence.Observation) error {
		ctx, cancel := context.WithTimeout(h.ctx, observeTimeout)
		defer cancel()
		o.Event = &evidence.Event{Action: evidence.Rescued}
		_, err := in.admin.Fetch(ctx, http.MethodPost, in.values.expand(h.Target.Rescue))
		return err
	}))
}

// Terminate sends the target's stop signal to the started process alone, which has that long to stop.
func (in *Instance) Terminate(grace time.Duration) {
	h := in.harness
	// Reading the tree notes the children while they still have their parent.
	if h.Err() == nil && !slices.Contains(in.tree(), in.PID()) {
		h.Pause(observeTimeout, in.process.Done()) // it has died, and is about to be reaped
	}
	in.stopIfDead()
	if h.Err() != nil {
		return
	}
	if h.begin(0).Step != evidence.StepEnd {
		in.goServer() // It is known by its port, which is about to close.
	}
	in.mayExit.Store(true)
	signal, o := cmp.Or(h.Target.StopSignal, syscall.SIGTERM), h.begin(in.Number)
	o.Event = &evidence.Event{Action: evidence.Terminated, Span: Millis(grace)}
	if signal != syscall.SIGTERM {
		o.Event.Signal = unix.SignalName(signal)
	}
	h.Keep(o)
	in.stopStarted = time.Now()
	_ = in.process.Signal(signal) // if it has just died, Finish says so
}

// KeptOpen closes the idle keep-alive connections that the instance has left open, and counts them.
func (in *Instance) KeptOpen() int { return in.idle.Close() }

// SinceSignal is the time since Terminate.
func (in *Instance) SinceSignal() time.Duration { return time.Since(in.stopStarted) }

// AwaitGone waits until nothing of the instance is left, at most until that long after the signal.
func (in *Instance) AwaitGone(bound time.Duration) {
	if in.harness.Err() == nil {
		in.harness.Pause(bound-in.SinceSignal(), in.process.Done())
		in.harness.Until(bound-in.SinceSignal(), in.Gone)
	}
}

// Finish takes the last stacks of whatever is left, kills it, and records the exit.
func (in *Instance) Finish() {
	h := in.harness
	if h.Err() != nil {
		return
	}
	in.finished.Store(true)
	if in.Exited() && in.process.Exit().Signal == "SIGKILL" {
		h.Fail(in.explain("something other than diaglab killed the service"))
	}
	stoodIn := false
	if !in.Gone() {
		// Its pprof listener may have closed already, which is no failure of ours.
		if last := in.Stacks(); last != nil && last.Stacks != nil {
			h.Keep(last)
		}
		h.Keep(in.Processes())
		h.Record(in.Number, evidence.Event{Action: evidence.Killed})
		if stoodIn = !in.Exited(); h.begin(0).Step != evidence.StepEnd {
			h.Keep(in.quitStacks())
		}
	}
	in.process.Kill()
	exit := in.exit()
	if stoodIn && h.goServers[in] != 0 {
		// SIGQUIT came in the place of SIGKILL, so the status that it gave is not the service's own.
		exit.Exit = &evidence.Exit{Code: -1, Signal: "SIGKILL"}
	}
	h.Keep(exit)
}

// exit describes how the started process ended.
func (in *Instance) exit() *evidence.Observation {
	h, exit := in.harness, in.process.Exit()
	o := h.begin(in.Number)
	o.At = Millis(exit.At.Sub(h.began))
	o.End, o.Exit = o.At, &evidence.Exit{Code: exit.Code, Signal: exit.Signal}
	return o
}

// close leaves nothing of the instance but its log.
func (in *Instance) close() {
	in.admin.Close()
	in.idle.Close()
	if in.process == nil {
		return
	}
	h := in.harness
	in.Kill()
	o := h.begin(in.Number)
	if o.Log = h.log(in.output); h.Target.HidesValues {
		if tell := h.Target.Search.Crashed; tell != nil && in.crashed.Load() {
			tell(strings.TrimSpace(proc.LastLines(string(o.Log.Text), tailLines)))
		}
		for _, secret := range o.Log.Secrets {
			lines := strings.Split(string(o.Log.Text), "\n")
			line := []rune(lines[min(secret.Line, len(lines))-1])
			h.Warn("the service printed the secret %s, in a line that no bundle has:\n    %s", secret.Name, string(line[:min(len(line), excerptBytes)]))
		}
		withhold(o.Log)
	}
	h.keep(o)
}

// withhold leaves of a log only where it had secrets.
func withhold(log *evidence.Log) {
	log.Text = []byte("[the output is left out, since it may quote rows]\n")
	for i, secret := range log.Secrets {
		log.Text = fmt.Appendf(log.Text, "[line %d had the secret %s]\n", secret.Line, secret.Name)
		log.Secrets[i].Line = i + 2
	}
}
