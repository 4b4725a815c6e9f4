package midway

import (
	"context"
	"time"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

const (
	tries      = 3
	firstPause = 10 * time.Millisecond
)

// It tries again at once, for as long as the client waits.
func insistAtOnce(ctx context.Context, s *shop) (int, error) {
	for {
		cost, err := s.quote(ctx, s)
		if err == nil || ctx.Err() != nil {
			return cost, err
		}
	}
}

// It has a budget of tries, and waits twice as long after each.
func insistWithBackoff(ctx context.Context, s *shop) (int, error) {
	for try := 1; ; try++ {
		cost, err := s.quote(ctx, s)
		if err == nil || try == tries {
			return cost, err
		}
		select {
		case <-time.After(s.paced(firstPause) << (try - 1)):
		case <-ctx.Done():
			return 0, err
		}
	}
}

func insisting(insist func(context.Context, *shop) (int, error)) fault.Twin {
	return twin(insist, func(p *parts) { p.insist = insist })
}

var storm = &fault.Fault{
	Profile:  "G7",
	Cause:    rules.RetryStorm,
	Buggy:    insisting(insistAtOnce),
	Fixed:    insisting(insistWithBackoff),
	Telltale: callsKeepFailing,
	Expect: []fault.Expectation{
		fault.Differs(callsKeepFailing.Reads("it keeps to three calls in an outage", func(t *evidence.Trial) string {
			return measure.YesNo(t.Outage.Calls <= tries)
		}), "no", "yes"),
	},
	Lesson: fault.Lesson{
		Bug:      "A failed call is repeated at once and without limit, so a dependency gets the most load when it can take the least.",
		Decides:  "One request makes dozens of calls to a failing dependency, with next to no pause between them.",
		Look:     []fault.Command{calls},
		Tempting: "\"It got its 200 in the end, so the retries work.\" They do for one request. Those of all requests keep the dependency down.",
		Limits:   "Many clients that back off alike come back together: add jitter. Budgets multiply from layer to layer, so retry in one.",
	},
}
