package rollout

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// If it can answer, it must be ready.
func readyOnceListening(s *site) bool {
	return !s.stopping.Load()
}

// Ready means able to serve what will be routed to it.
func readyOnceLoaded(s *site) bool {
	return s.loaded.Load() && !s.stopping.Load()
}

func readyWhen(ready func(*site) bool) fault.Twin {
	return twin(ready, func(s *site) { s.ready = ready })
}

var earlyReady = &fault.Fault{
	Profile: "E",
	Cause:   rules.ReadyBeforeInitialised,
	Buggy:   readyWhen(readyOnceListening),
	Fixed:   readyWhen(readyOnceLoaded),
	Expect: []fault.Expectation{
		fault.Differs(notReadyAtFirst, "no", ""),
		fault.Differs(newFailures, "some", "none"),
		fault.Both(oldFailures, "none"), fault.Both(liveness, threeOK), degrades,
	},
	Lesson: fault.Lesson{
		Bug:      "Readiness says yes as soon as the port is open, while the start-up tasks are still running.",
		Decides:  "The failures are all on the new instance, after it reported ready and before any signal. They stop by themselves.",
		Look:     []fault.Command{{Shows: "readiness beside real traffic, just after the start", Line: `curl -s "$URL/readyz" "$URL/catalog"`}, fault.Log},
		Tempting: "\"The old instance is dropping requests as it stops.\" It has not been signalled yet. Sort the failures by instance before you blame the shutdown.",
		Limits:   "A rollout now waits for start-up. Liveness must not wait for the same thing, or a slow start gets the instance killed.",
		Reports:  []string{"traefik/traefik#10151"},
	},
}
