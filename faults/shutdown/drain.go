package shutdown

import (
	"context"
	"errors"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// Shutdown waits for every handler, and cancels none of them.
func drainForAsLongAsItTakes(s *jobService) error {
	ctx := context.Background()
	return errors.Join(s.awaitJobs(ctx), s.Server.Shutdown(ctx))
}

// An endless stream has nothing to finish, so it is ended.
func drainWithDeadline(s *jobService) error {
	s.endStreams()
	ctx, cancel := context.WithTimeout(context.Background(), s.deadline)
	defer cancel()
	return errors.Join(s.awaitJobs(ctx), s.Server.Shutdown(ctx))
}

func draining(drain func(*jobService) error) fault.Twin {
	return twin(drain, func(s *jobService) { s.drain = drain })
}

var endlessDrain = &fault.Fault{
	Profile: "D4",
	Cause:   rules.DrainNeverEnds,
	Killed:  true,
	Buggy:   draining(drainForAsLongAsItTakes),
	Fixed:   draining(drainWithDeadline),
	FixOnly: []string{"streams", "endStreams", "deadline"},
	Expect: append([]fault.Expectation{
		fault.Differs(measure.Goroutines("in Shutdown in the last stacks", stopped, "net/http.(*Server).Shutdown"), "1", ""),
		fault.Differs(measure.Goroutines("live handlers in the last stacks", stopped, "serveStream"), "1", ""),
		fault.Differs(lockFiles, "1", "0"),
		fault.Both(jobTwo, "turned away"),
	}, finishesWork...),
	Lesson: fault.Lesson{
		Bug:      "The drain has no deadline, and a stream is open that will never end by itself.",
		Decides:  "The last stacks show Shutdown and a live handler. The stream stays open until SIGKILL.",
		Look:     []fault.Command{fault.Stacks, fault.Descriptors},
		Tempting: "\"Shutdown cancels the requests' contexts.\" It does not; it only waits. It stops cleanly in every test that has no stream open.",
		Limits:   "Stream clients are cut off and must reconnect. The deadline helps only if it is shorter than the platform's grace period.",
		Reports:  []string{"dosco/graphjin#583"},
	},
}
