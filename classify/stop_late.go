package classify

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// newLateShutdown reads the second stop of a service that served on after the
// signal. Its job one or slow request began shortly before the port closed.
func newLateShutdown(all evidence.Observations) *shutdown {
	signal, stopped := all.In(evidence.StepSignal).Round(2), all.In(evidence.StepStopped).Round(2)
	s := &shutdown{
		signal: signal.Events(evidence.Terminated).First(), release: signal.Events(evidence.Released).First(),
		kill: stopped.Events(evidence.Killed).First(), exit: stopped.Of(evidence.KindExit).First(),
		waiting: firstAtLock(signal), waitingLater: signal.Of(evidence.KindSessions).Last(),
		jobOne: signal.Requests(evidence.RoleWrite).First(), rowsOne: stopped.Of(evidence.KindRows).First(),
		control: all.In(evidence.StepControl),
	}
	// One that was refused, or failed at once, had not been accepted.
	s.slow = signal.Requests(evidence.RoleSlow).Where(func(o *evidence.Observation) bool {
		return (o.HTTP.Outcome == evidence.Dropped || o.HTTP.Status >= 500) && o.Took() >= underWay
	}).First()
	if s.signal == nil || s.exit == nil || s.jobOne != nil && s.rowsOne == nil {
		return nil
	}
	return s
}

// lateStopFails finds a delay that stands in for a drain, or a drain after it that hangs.
func lateStopFails(s *shutdown) *claim {
	if s.late == nil || acceptedWorkLost(s) != nil || acceptedAfterStop(s) != nil {
		return nil
	}
	c := s.late.lost("A job", "the end of that time")
	if c == nil {
		return drainNeverEnds(s.late)
	}
	c.Summary = "It serves on for a time after SIGTERM, but does not drain. " + c.Summary
	return c.from(s.late.signal).
		not(diagnosis.DrainNeverEnds, "it did not wait: it ended by itself", only(!s.late.killed(), s.late.exit)).
		not(diagnosis.AcceptedAfterStop, "work accepted soon after the signal was finished", s.rowsTwo)
}
