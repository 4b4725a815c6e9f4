package midway

import (
	"context"
	"time"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

const quoteTimeout = 400 * time.Millisecond

// Neither a timeout nor the client's leaving ends this call.
func quoteWithoutEnd(_ context.Context, s *shop) (int, error) {
	return s.price(s.Life)
}

// The call ends when the client leaves, or at the deadline.
func quoteWithDeadline(ctx context.Context, s *shop) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, s.paced(quoteTimeout))
	defer cancel()
	return s.price(ctx)
}

func quoting(quote func(context.Context, *shop) (int, error)) fault.Twin {
	return twin(quote, func(p *parts) { p.quote = quote })
}

var endlessCall = &fault.Fault{
	Profile:  "G6",
	Cause:    rules.NoDeadline,
	Buggy:    quoting(quoteWithoutEnd),
	Fixed:    quoting(quoteWithDeadline),
	Telltale: callHangs,
	Expect: []fault.Expectation{
		fault.Differs(callHangs.Reads("it lets go of a silent call", func(t *evidence.Trial) string {
			return measure.YesNo(t.Outage.GaveUp)
		}), "no", "yes"),
	},
	Lesson: fault.Lesson{
		Bug:      "The call has no timeout, and not the request's context either. A silent dependency keeps a handler and a socket for each request.",
		Decides:  "The client has left and the deadline has passed, and the one call is still open.",
		Look:     []fault.Command{fault.Stacks, fault.Descriptors},
		Tempting: "\"The client has a timeout, so we have one.\" That ends the client's wait. Go's default HTTP client waits for good.",
		Limits:   "A call that timed out may still take effect. Repeat it only if it reads, or has a key.",
	},
}
