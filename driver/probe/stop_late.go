package probe

import (
	"time"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

// Keys 1 and 2 are the two jobs', and 3 is the control's.
const lateKey = 4

// stopLate is for a service that served on after the signal, as behind a load
// balancer it should, so that the work was over before it had to drain. It is
// stopped again, and gets one job shortly before its port closes.
func stopLate(h *harness.Harness, servedOn time.Duration, earlier *harness.Pending) (work []*harness.Pending, held time.Duration) {
	t, lead := h.Target, min(servedOn/2, showBound)
	if t.Write == nil {
		lead = min(lead, duration(earlier.Await(0).Took())/2)
	}
	h.Step(evidence.StepStart, 0)
	in := h.Start()
	h.Step(evidence.StepSignal, 2)
	in.Terminate(t.Grace)
	// If it closes early, it had been waiting for the work and not for a timer.
	closed := h.Until(servedOn-lead, func() bool { return !in.Listening() })
	tardy := in.SinceSignal() > servedOn-lead/2
	switch {
	case closed:
	case t.Write == nil:
		work = append(work, startSlow(h, in))
	default:
		work = append(work, startWrite(h, in, lateKey))
		held = holdPastClosing(h, in, lead+showBound)
	}

	h.Step(evidence.StepStopped, 2)
	in.AwaitGone(t.Grace)
	in.Finish()
	if (closed || work[0].Await(time.Second).HTTP.Outcome == evidence.Refused) && tardy {
		h.Missed("the late job", "the port had closed before it could be sent")
	}
	if h.Keep(h.AwaitNoSessions()); t.Write != nil {
		h.Keep(h.DB.Rows(lateKey))
	}
	return work, held
}

// holdPastClosing releases the write once the port has closed, and leaves the service most of its remaining grace.
func holdPastClosing(h *harness.Harness, in *harness.Instance, bound time.Duration) (held time.Duration) {
	spare := func() time.Duration { return (h.Target.Grace - in.SinceSignal()) / 3 }
	h.Until(min(bound, spare()), func() bool { return !in.Listening() })
	h.Keep(h.DB.AwaitSessions(min(linger, spare()), func(*evidence.Sessions) bool { return in.Gone() }))
	held = h.DB.HeldFor()
	h.DB.Release()
	return held
}
