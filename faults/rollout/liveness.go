package rollout

import (
	"context"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// A thorough check, of something that a restart cannot mend.
func liveWhileDependencyIs(ctx context.Context, s *site) error {
	if s.fetchPrices(ctx) != nil {
		return errUnavailable
	}
	return nil
}

// Liveness speaks of this process alone.
func liveWhileRunning(context.Context, *site) error {
	return nil
}

func liveWhen(live func(context.Context, *site) error) fault.Twin {
	return twin(live, func(s *site) { s.live = live })
}

var tiedLiveness = &fault.Fault{
	Profile: "E3",
	Cause:   rules.LivenessTiedToUpstream,
	Buggy:   liveWhen(liveWhileDependencyIs),
	Fixed:   liveWhen(liveWhileRunning),
	Expect: []fault.Expectation{
		fault.Differs(liveness, "503, 503, 503", threeOK),
		degrades, fault.Both(newFailures, "none"), fault.Both(oldFailures, "none"),
	},
	Lesson: fault.Lesson{
		Bug:      "Liveness calls an optional dependency. When that is down, the platform restarts instances that were serving well.",
		Decides:  "With the dependency failing, liveness fails while the core route still succeeds.",
		Look:     []fault.Command{{Shows: "liveness beside real traffic, with the dependency down", Line: `curl -s -o /dev/null -X POST "$UPSTREAM/-/fail"; curl -s "$URL/healthz" "$URL/catalog"`}},
		Tempting: "\"The health check caught an outage.\" It made one: every instance fails it at once, and no restart brings the dependency back.",
		Limits:   "Liveness no longer tells anyone that the dependency is down. Watch that with a metric.",
	},
}
