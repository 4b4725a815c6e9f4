package probe

import (
	"time"

	"github.com/diaglab/diaglab/driver/rig"
	"github.com/diaglab/diaglab/evidence"
)

// Keys 1 and 2 are the two jobs', and 3 is the control's.
const lateKey = 4

// stopLate is for a service that served on after the signal, as behind a load
// balancer it should, so that the work was over before it had to drain. It is
// stopped again, and gets one job shortly before its port closes.
func stopLate(r *rig.Rig, servedOn time.Duration, earlier *rig.Pending) (work []*rig.Pending, held time.Duration) {
	t, lead := r.Target, min(servedOn/2, showBound)
	if t.Write == nil {
		lead = min(lead, duration(earlier.Await(0).Took())/2)
	}
	r.Step(evidence.StepStart, 0)
	in := r.Start()
	r.Step(evidence.StepSignal, 2)
	in.Terminate(t.Grace)
	// If it closes early, it had been waiting for the work and not for a timer.
	closed := r.Until(servedOn-lead, func() bool { return !in.Listening() })
	tardy := in.SinceSignal() > servedOn-lead/2
	switch {
	case closed:
	case t.Write == nil:
		work = append(work, startSlow(r, in))
	default:
		work = append(work, startWrite(r, in, lateKey))
		held = holdPastClosing(r, in, lead+showBound)
	}

	r.Step(evidence.StepStopped, 2)
	in.AwaitGone(t.Grace)
	in.Finish()
	if (closed || work[0].Await(time.Second).HTTP.Outcome == evidence.Refused) && tardy {
		r.Missed("the late job", "the port had closed before it could be sent")
	}
	if r.Keep(r.AwaitNoSessions()); t.Write != nil {
		r.Keep(r.DB.Rows(lateKey))
	}
	return work, held
}

// holdPastClosing releases the write once the port has closed, and leaves the service most of its remaining grace.
func holdPastClosing(r *rig.Rig, in *rig.Instance, bound time.Duration) (held time.Duration) {
	spare := func() time.Duration { return (r.Target.Grace - in.SinceSignal()) / 3 }
	r.Until(min(bound, spare()), func() bool { return !in.Listening() })
	r.Keep(r.DB.AwaitSessions(min(linger, spare()), func(*evidence.Sessions) bool { return in.Gone() }))
	held = r.DB.HeldFor()
	r.DB.Release()
	return held
}
