package probe

import (
	"slices"
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// stop signals the service while work is under way, and sees what becomes of the work.
// Its connections are kept alive, as a load balancer's are.
var stop = Probe{
	Name: evidence.Stop, Applies: func(*target.Target) bool { return true },
	Steps: []Step{
		{Name: evidence.StepWork, Caption: "Start some work, and hold it"},
		{Name: evidence.StepSignal, Caption: "Send the signal, offer job two, release"},
		{Name: evidence.StepStopped, Caption: "After the stop"},
		{Name: evidence.StepLateSignal, Caption: "Stop it again, with work sent just before its port closes", FollowUp: true},
		{Name: evidence.StepLateStopped, Caption: "After that stop", FollowUp: true},
		{Name: evidence.StepRestart, Caption: "Start it again, in case it finishes the work then", FollowUp: true},
		{Name: evidence.StepControl, Caption: "The same work again, with no signal", FollowUp: true},
		locateWork,
	},
	Options: []Option{
		{evidence.HasWrite, "the held job", "write"},
		{evidence.HasRemovedOnExit, "files left behind", "removed_on_exit"},
	},
	Replay: replayStop,
}

const (
	// showBound, with the routing delay, is the wait for any sign of the stop.
	showBound = 500 * time.Millisecond
	// linger keeps the work held after the stop shows. Released at once, it
	// would slip through before a service that does not drain could drop it.
	linger = 250 * time.Millisecond
)

// The keys of the writes.
const (
	jobOne = iota + 1
	jobTwo
	controlJob
	lateJob
	restartJob
)

func replayStop(h *harness.Harness) {
	t, in := h.Target, h.Start()
	locate(h, in)
	h.Step(evidence.StepWork, 0)
	h.Keep(in.Processes())
	lastStacks := in.HasLastStacks()
	var stream *harness.Pending
	if t.Stream != nil {
		stream = in.Send(harness.Request{Role: evidence.RoleStream, Request: t.Stream.Request, KeepAlive: true})
		h.Until(patience, func() bool { return stream.Status() != 0 || stream.Ended() })
	}
	w := startWork(h, in, jobOne, true)
	in.Ask(keptAlive(health(t)), 2*reachHandler)
	h.Keep(in.RemovableFiles())

	h.Step(evidence.StepSignal, 0)
	in.Terminate(t.GraceAfterPreStop())
	awaitStopShowing(h, in)
	requests, jobs := w.requests(), map[int]*harness.Pending{}
	if t.Write != nil {
		request := keptAlive(write(t, jobTwo))
		request.Reuse = true
		jobs[jobOne], jobs[jobTwo] = w.job, in.Send(request)
		requests = append(requests, jobs[jobTwo])
	}
	w.release(min(linger, t.GraceAfterPreStop()/4), jobs[jobTwo])

	h.Step(evidence.StepStopped, 0)
	servedOn := awaitStopped(h, in)
	if stream != nil {
		stream.Await(reachHandler) // Megabytes may be left in the buffers, and they prove nothing.
	}
	for _, p := range requests {
		p.Await(time.Second)
	}
	h.Keep(in.RemovableFiles(), h.AwaitNoSessions())
	if t.Write != nil {
		h.Keep(h.DB.Rows(jobOne), h.DB.Rows(jobTwo))
	}

	failed, latest := w.failed(), w
	refused := func(p *harness.Pending) bool { return p != w.upload && !accepted(p) }
	if servedOn > linger/2 && len(w.requests()) > 0 && !slices.ContainsFunc(requests, refused) {
		late := stopLate(h, servedOn, w)
		jobs[lateJob], failed, w.held = late.job, failed || late.failed(), max(w.held, late.held)
		latest = late
	}
	restart(h, jobs)
	if failed {
		control(h, w.held)
	}
	if lastStacks {
		latest.locateLost()
	}
}

// awaitStopShowing waits for an exit, a closed port or a failed readiness check.
func awaitStopShowing(h *harness.Harness, in *harness.Instance) {
	t := h.Target
	var check *evidence.Observation
	h.Until(min(t.RoutingDelay+showBound, t.GraceAfterPreStop()/2), func() bool {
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
	t, listening := h.Target, true
	h.Until(t.GraceAfterPreStop()-in.SinceSignal(), func() bool {
		asked := in.SinceSignal()
		if listening = listening && in.Listening(); listening {
			servedOn = asked
		}
		return in.Exited() && (in.Gone() || in.SinceSignal() > t.RoutingDelay+showBound)
	})
	if !in.Ask(health(t), showBound).HTTP.OK() {
		in.AwaitGone(t.GraceAfterPreStop())
	}
	if !in.Gone() {
		servedOn = 0
		if open := in.KeptOpen(); open > 0 {
			h.Record(in.Number, evidence.Event{Action: evidence.KeptOpen, Count: open})
		}
	}
	in.Finish()
	return servedOn
}

// stopLate is for a service that served on after the signal, as behind a load
// balancer it should, so that the work was over before it had to drain. It is
// stopped again, and gets its work shortly before its port closes.
func stopLate(h *harness.Harness, servedOn time.Duration, earlier *work) *work {
	t, lead, w := h.Target, min(servedOn/2, showBound), &work{}
	if t.Write == nil && earlier.slow != nil {
		lead = min(lead, harness.Duration(earlier.slow.Await(0).Took())/2)
	}
	h.Step(evidence.StepStart, 0)
	in := h.Start()
	h.Step(evidence.StepLateSignal, 0)
	in.Terminate(t.GraceAfterPreStop())
	// If it closes early, it had been waiting for the work and not for a timer.
	closed := h.Until(servedOn-lead, func() bool { return !in.Listening() })
	tardy := in.SinceSignal() > servedOn-lead/2
	if !closed {
		// The service is left most of the grace that remains.
		spare := func() time.Duration { return (t.GraceAfterPreStop() - in.SinceSignal()) / 3 }
		w = startWork(h, in, lateJob, false)
		h.Until(min(lead+showBound, spare()), func() bool { return !in.Listening() })
		w.release(min(linger, spare()), nil)
	}

	h.Step(evidence.StepLateStopped, 0)
	in.AwaitGone(t.GraceAfterPreStop())
	in.Finish()
	for _, p := range w.requests() {
		closed = closed || p.Await(time.Second).HTTP.Outcome == evidence.Refused
	}
	if closed && tardy {
		h.Missed("the late job", "the port had closed before it could be sent")
	}
	if h.Keep(h.AwaitNoSessions()); t.Write != nil {
		h.Keep(h.DB.Rows(lateJob))
	}
	return w
}

// restart gives an acknowledged job that is not done the chance that a durable queue or an outbox would take.
func restart(h *harness.Harness, jobs map[int]*harness.Pending) {
	var owed []int
	undone := func(key int) bool { return !stored(h.DB.Rows(key)) || !effected(h, key) }
	for _, key := range []int{jobOne, jobTwo, lateJob} {
		if jobs[key] != nil && accepted(jobs[key]) && undone(key) {
			owed = append(owed, key)
		}
	}
	if len(owed) == 0 {
		return
	}
	h.Step(evidence.StepRestart, 0)
	t, in := h.Target, h.Start()
	h.Until(t.Write.Timeout, func() bool { return !slices.ContainsFunc(owed, undone) })
	lacksEffect := false
	for _, key := range owed {
		h.Keep(h.DB.Rows(key))
		lacksEffect = noteNoEffect(h, key) || lacksEffect
	}
	// An effect is shown to be lost only if a write with no stop does have one.
	if lacksEffect {
		in.Ask(write(t, restartJob), patience)
		h.Until(t.Write.Timeout, func() bool { return effected(h, restartJob) })
	}
}

// control repeats the work with no signal, to tell a request that the stop cut
// short from one that ran into the service's own timeout.
func control(h *harness.Harness, held time.Duration) {
	h.Step(evidence.StepControl, 0)
	w := startWork(h, h.Start(), controlJob, true)
	if w.job != nil {
		h.Pause(held+linger-h.DB.HeldFor(), w.job.Done())
	}
	w.release(0, nil)
	for _, p := range w.requests() {
		p.Await(h.Target.Grace)
	}
}

func keptAlive(request harness.Request) harness.Request {
	request.KeepAlive = true
	return request
}
