package shutdown

import (
	"slices"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// Returning on the first error is right almost everywhere else.
func stopAtFirstFailure(hooks []service.Hook) error {
	for _, hook := range slices.Backward(hooks) {
		if err := hook.Run(); err != nil {
			return err
		}
	}
	return nil
}

func runningHooks(run func([]service.Hook) error) fault.Twin {
	return twin(run, func(s *jobService) { s.RunHooks = run })
}

var skippedCleanup = &fault.Fault{
	Profile: "D2",
	Cause:   rules.CleanupSkipped,
	Buggy:   runningHooks(stopAtFirstFailure),
	Fixed:   runningHooks(service.RunEveryHook),
	Expect: append([]fault.Expectation{
		fault.Differs(measure.FilesLeft, "1", "0"),
		fault.Differs(measure.Logged("the second hook's failure is kept", 1, "registry is unreachable"), "no", "yes"),
		fault.Both(jobTwo, "turned away"),
	}, finishesWork...),
	Lesson: fault.Lesson{
		Bug:      "The first hook that fails ends the chain, so the final close never runs.",
		Decides:  "It exits by itself and job one is stored, but its lock file remains.",
		Look:     []fault.Command{fault.Files, fault.Log},
		Tempting: "\"It must have been killed.\" It exited well inside its grace period. And mending the one hook that failed leaves the next failure to do the same.",
		Limits:   "A hook that hangs still holds up those after it, and no hook runs after SIGKILL. The next start must cope with a stale file.",
	},
}
