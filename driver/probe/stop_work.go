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

// uploadBody is JSON, which most servers read whole before they answer.
const uploadBody = `{"diaglab": "half of this body is sent before the signal, and half after"}`

// work is what is under way at a signal: a write held at the lock, a slow
// request, or else an upload that is half sent. Any of them may be nil.
type work struct {
	*harness.Harness
	in                *harness.Instance
	job, slow, upload *harness.Pending
	// key is the job's.
	key int
	// held is how long the job was.
	held time.Duration
}

// startWork starts a slow request beside a write only if both is set.
func startWork(h *harness.Harness, in *harness.Instance, key int, both bool) *work {
	t, w := h.Target, &work{Harness: h, in: in, key: key}
	if t.Write != nil {
		h.DB.Hold()
		sent := time.Now()
		w.job = in.Send(keptAlive(write(t, key)))
		h.Keep(awaitWaiting(h, w.job))
		// What was seen waiting may be a poller, with the write still on its way.
		h.Pause(reachHandler-time.Since(sent), w.job.Done())
	}
	var before *evidence.Observation
	if t.Write != nil || t.Slow != nil {
		before = keepStacks(h, in, arrivalBound)
	}
	if t.Slow != nil && (both || t.Write == nil) {
		if t.Upstream != nil {
			h.Stub.SetDelay(t.Upstream.Delay, nil)
		}
		w.slow = w.send(keptAlive(slow(t)), before)
	}
	if t.Write == nil && t.Slow == nil {
		w.startUpload()
	}
	return w
}

// startUpload sends half a body to health's path. Some servers answer that without reading it, but must read a listed request's.
func (w *work) startUpload() {
	candidates := []target.Request{w.Target.Health, w.Target.Health}
	candidates[0].Body, candidates[1].Body, candidates[1].Method = uploadBody, uploadBody, http.MethodPost
	if i := slices.IndexFunc(w.Target.Requests, func(r target.Named) bool { return len(r.Body) > 1 }); i >= 0 {
		candidates = append(candidates, w.Target.Requests[i].Request)
	}
	for _, request := range candidates {
		upload := w.send(harness.Request{Role: evidence.RoleUpload, Request: request, KeepAlive: true, HalfSent: true}, nil)
		if w.Until(reachHandler, upload.Ended); upload.Status() == 0 && !upload.Ended() {
			w.upload = upload
			return
		}
		upload.Await(reachHandler)
	}
}

// send waits until a request is seen in its handler or, with no dump from
// before it, until its connection has been accepted and had time to be read.
func (w *work) send(request harness.Request, before *evidence.Observation) *harness.Pending {
	const bound = 4 * reachHandler
	idle := w.in.Descriptors()
	pending := w.in.Send(request)
	var seen *evidence.Observation
	defer func() { w.Keep(seen) }()
	// Only Go's stacks come quickly enough to be waited on, and always show a handler.
	quick := before != nil && before.Stacks.Dump.Tasks.Runtime() == stacks.Go
	if quick && w.Until(bound, func() bool {
		seen = w.in.StacksWithin(bound)
		return pending.Ended() || seen.Stacks != nil && len(seen.Stacks.Dump.Tasks.With(stacks.Handler).Without(before.Stacks.Dump.Tasks)) > 0
	}) {
		return pending
	}
	if !w.Until(bound, func() bool { seen = w.in.Descriptors(); return len(newSockets(idle, seen)) > 0 || pending.Ended() }) {
		// It waits in the listen queue, so the service has not accepted it. It is withdrawn.
		pending.Await(0)
	}
	if w.Pause(reachHandler/2, pending.Done()); before != nil && !quick {
		keepStacks(w.Harness, w.in, reachHandler/2)
	}
	return pending
}

// release lets the work finish after a while, or as soon as the service has dropped it and answered the second job.
func (w *work) release(after time.Duration, second *harness.Pending) {
	switch {
	case w.job != nil:
		if w.slow != nil && accepted(w.job) {
			// While the service drains the slow request, a job that it would not wait for is safe too.
			w.Pause(w.Target.GraceAfterPreStop()/3-w.in.SinceSignal(), w.slow.Done())
		}
		w.Keep(w.DB.AwaitSessions(after, func(s *evidence.Sessions) bool {
			return w.in.Gone() && (second == nil || second.Ended()) || second != nil && second.Ended() && s.Waiting() == 0
		}))
		w.held = w.DB.HeldFor()
		w.DB.Release()
	case w.upload != nil:
		w.Pause(after, w.upload.Done())
		w.upload.SendRest()
	}
}

func (w *work) requests() []*harness.Pending {
	return slices.DeleteFunc([]*harness.Pending{w.job, w.slow, w.upload}, func(p *harness.Pending) bool { return p == nil })
}

// failed reports whether some of the work got an error, which the service may give with no signal too.
func (w *work) failed() bool {
	return slices.ContainsFunc(w.requests(), func(p *harness.Pending) bool { return p.Status() >= http.StatusInternalServerError })
}
