package probe

import (
	"net/http"
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

const (
	// showBound, with the routing delay, is the wait for any sign of the stop.
	showBound = 500 * time.Millisecond
	// linger keeps the hold after the stop shows. Released at once, the write
	// would slip through before a service that does not drain could drop it.
	linger = 250 * time.Millisecond
)

func hasWorkToStop(t *target.Target) bool {
	return t.Write != nil || t.Slow != nil || t.Stream != nil || len(t.RemovedOnExit) > 0
}

// stop sends SIGTERM while work is under way, and sees what becomes of the work.
func stop(h *harness.Harness) {
	t, in := h.Target, h.Start()
	locate(h, in)
	h.Step(evidence.StepWork, 0)
	h.Keep(in.Processes())
	var stream *harness.Pending
	if t.Stream != nil {
		stream = in.Send(harness.Request{Role: evidence.RoleStream, Request: t.Stream.Request})
		h.Until(patience, func() bool { return stream.Status() != 0 || stream.Ended() })
	}
	work := startWork(h, in)
	h.Keep(in.RemovableFiles())

	h.Step(evidence.StepSignal, 0)
	in.Terminate(t.Grace)
	awaitStopShowing(h, in)
	requests := work
	var held time.Duration
	if t.Write != nil {
		requests = append(requests, offerJobTwo(h, in))
		held = h.DB.HeldFor()
		h.DB.Release()
	}

	h.Step(evidence.StepStopped, 0)
	servedOn := awaitStopped(h, in)
	if stream != nil {
		requests = append(requests, stream)
		if !t.FixedSequence {
			stream.Await(underWayBound) // megabytes may be left in the buffers, and they prove nothing
		}
	}
	for _, p := range requests {
		p.Await(time.Second)
	}
	h.Keep(in.RemovableFiles(), h.AwaitNoSessions())
	if t.Write != nil {
		h.Keep(h.DB.Rows(1), h.DB.Rows(2))
	}
	if t.FixedSequence {
		return
	}
	if servedOn > linger/2 && len(work) > 0 && !slices.ContainsFunc(requests, func(p *harness.Pending) bool { return p.Status()/100 != 2 }) {
		late, lateHold := stopLate(h, servedOn, work[0])
		work, held = append(work, late...), max(held, lateHold)
	}
	if slices.ContainsFunc(work, func(p *harness.Pending) bool { return p.Status() >= http.StatusInternalServerError }) {
		control(h, held)
	}
}

// offerJobTwo sends a write after the stop has shown, and keeps the hold a little longer.
func offerJobTwo(h *harness.Harness, in *harness.Instance) *harness.Pending {
	t := h.Target
	shown := time.Now()
	jobTwo := in.Send(write(t, 2))
	h.Keep(h.DB.AwaitSessions(min(linger, t.Grace/4), func(s *evidence.Sessions) bool {
		return jobTwo.Ended() && (s.Waiting() == 0 || in.Gone())
	}))
	if !jobTwo.Ended() && t.FixedSequence {
		h.Missed("job two", "it had no answer "+time.Since(shown).Round(time.Millisecond).String()+" after the stop began")
	}
	return jobTwo
}

// startWork starts job one, sees it waiting, and starts a slow request.
func startWork(h *harness.Harness, in *harness.Instance) []*harness.Pending {
	var work []*harness.Pending
	if h.Target.Write != nil {
		work = append(work, startWrite(h, in, 1))
	}
	if h.Target.Slow != nil {
		work = append(work, startSlow(h, in))
	}
	return work
}

func startWrite(h *harness.Harness, in *harness.Instance, key int) *harness.Pending {
	h.DB.Hold()
	request, sent := in.Send(write(h.Target, key)), time.Now()
	h.Keep(awaitWaiting(h, request))
	outlastBystanders(h, sent.Add(underWayBound), request.Done())
	return request
}

func startSlow(h *harness.Harness, in *harness.Instance) *harness.Pending {
	if upstream := h.Target.Upstream; upstream != nil {
		h.Stub.SetDelay(upstream.Delay, nil)
	}
	rest, idle := in.Stacks(), in.Descriptors()
	request := in.Send(slow(h.Target))
	h.Keep(awaitHandled(h, in, request, rest, idle))
	return request
}

// awaitHandled waits until a request is seen in its handler or, with no
// stacks, until its connection has been accepted and had time to be read.
func awaitHandled(h *harness.Harness, in *harness.Instance, request *harness.Pending, rest, idle *evidence.Observation) *evidence.Observation {
	var seen *evidence.Observation
	bound := 4 * underWayBound
	if h.Target.FixedSequence {
		bound = patience
	}
	if rest != nil && rest.Stacks != nil && h.Until(bound, func() bool {
		seen = in.StacksWithin(bound)
		return request.Ended() ||
			seen.Stacks != nil && len(seen.Stacks.Dump.Tasks.With(stacks.Handler).Without(rest.Stacks.Dump.Tasks.Active())) > 0
	}) {
		return seen
	}
	accepted := h.Until(bound, func() bool { seen = in.Descriptors(); return len(newSockets(idle, seen)) > 0 || request.Ended() })
	if !accepted {
		// It waits in the listen queue, so the service has not accepted it. Withdraw it.
		request.Await(0)
	}
	h.Pause(underWayBound/2, request.Done())
	return seen
}

// awaitStopShowing waits for an exit, a closed port or a failed readiness check.
func awaitStopShowing(h *harness.Harness, in *harness.Instance) {
	t := h.Target
	var check *evidence.Observation
	h.Until(min(t.RoutingDelay+showBound, t.Grace/2), func() bool {
		if in.Exited() {
			return true
		}
		check = in.Ask(unkept(readiness(t)), showBound/2)
		return !check.HTTP.OK()
	})
	if check != nil && !check.HTTP.OK() {
		h.Keep(check)
	}
}

// awaitStopped waits out the grace period, unless a descendant plainly serves
// on without the process that was signalled. For a service that still listens
// and then ends by itself, it returns how long after the signal its port was open.
func awaitStopped(h *harness.Harness, in *harness.Instance) (servedOn time.Duration) {
	t, listening := h.Target, !h.Target.FixedSequence
	h.Until(t.Grace-in.SinceSignal(), func() bool {
		asked := in.SinceSignal()
		if listening = listening && in.Listening(); listening {
			servedOn = asked
		}
		return in.Exited() && (in.Gone() || in.SinceSignal() > t.RoutingDelay+showBound)
	})
	if !in.Ask(health(t), showBound).HTTP.OK() {
		in.AwaitGone(t.Grace)
	}
	if !in.Gone() {
		servedOn = 0
	}
	in.Finish()
	return servedOn
}

// control repeats the work with no signal, to tell a request that the stop cut
// short from one that ran into the service's own timeout.
func control(h *harness.Harness, held time.Duration) {
	h.Step(evidence.StepControl, 0)
	t, in := h.Target, h.Start()
	var work []*harness.Pending
	if t.Write != nil {
		h.DB.Hold()
		work = append(work, in.Send(write(t, 3)))
	}
	if t.Slow != nil {
		work = append(work, in.Send(slow(t)))
	}
	if t.Write != nil {
		h.Pause(held+linger-h.DB.HeldFor(), work[0].Done())
		h.DB.Release()
	}
	for _, p := range work {
		p.Await(t.Grace)
	}
}
