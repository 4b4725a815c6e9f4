package shutdown

import (
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`POST /orders?key=...` answers 202 at once, and stores a row in `orders` in the background.",
			"`GET /report` takes at least `$HOLD`. `GET /export` is a stream that stays open. `GET /readyz` says whether it takes jobs.",
			"From its first job on, it keeps a file `*.lock` in `$TMPDIR`.",
			"It is started as `sh start.sh PROGRAM`, and SIGTERM goes to that process.",
			"On SIGTERM it finishes all that it has accepted, removes the lock file, and exits within 750 ms more than `$HOLD`. It may refuse new jobs and end streams.",
		},
		Duties: []measure.Measure{
			measure.Answers("", working, evidence.RoleWrite).Is("a job is accepted", "202"),
			rowsOne.Is("the job is stored", "1"),
			slowAnswer.Is("a report succeeds", "200"),
			measure.Some("a stream is served", func(o *evidence.Observation) bool {
				return o.HTTP != nil && o.HTTP.Role == evidence.RoleStream && o.HTTP.Accepted() && o.HTTP.Bytes > 1<<10
			}),
			measure.Files("", working).Is("it has a lock file while it runs", "1"),
		},
		Rename: map[string]string{"stopAtFirstFailure": "runHooks", "RunEveryHook": "runHooks", "addUnreliableHooks": "addPlatformHooks"},
	}
}
