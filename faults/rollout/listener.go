package rollout

import (
	"time"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// A textbook graceful stop: Shutdown closes the listener, then waits.
func drainAtOnce(s *site) error {
	s.stopping.Store(true)
	return s.Drain()
}

// Fail readiness, and serve until the routing has certainly heard.
func serveOnThenDrain(s *site) error {
	s.stopping.Store(true)
	time.Sleep(routingDelay(s.Spec) * 3 / 2)
	return s.Drain()
}

func stopping(stop func(*site) error) fault.Twin {
	return twin(stop, func(s *site) { s.stop = stop })
}

var earlyClose = &fault.Fault{
	Profile: "E2",
	Cause:   rules.ListenerClosedEarly,
	Buggy:   stopping(drainAtOnce),
	Fixed:   stopping(serveOnThenDrain),
	Expect: []fault.Expectation{
		fault.Differs(oldFailures, "some", "none"),
		fault.Differs(measure.Answers("its readiness within the delay", measure.In(evidence.StepRetire), evidence.RoleReady), "connection refused", "503"),
		fault.Both(newFailures, "none"), fault.Both(liveness, threeOK), degrades,
	},
	Lesson: fault.Lesson{
		Bug:      "On SIGTERM the listener closes at once, while the routing, which learns of it later, still sends requests there.",
		Decides:  "The failures are refused connections, on the old instance, between the signal and the end of the routing delay.",
		Look:     []fault.Command{{Shows: "traffic just after the signal", Line: `kill -TERM $PID; sleep 0.2; curl -sS "$URL/catalog"`}},
		Tempting: "\"We drain, and the service logs no error.\" Draining protects requests that have arrived. These never did, so only their clients saw them fail.",
		Limits:   "The wait must outlast the platform's real delay, and comes out of the grace period. A pre-stop pause as long as the delay does the same job.",
	},
}
