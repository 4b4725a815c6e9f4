package blocking

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

// It returns a future, but only after doing the work on the caller's worker.
func renderInPlace(s *shop) service.Future {
	return service.Finished(s.render())
}

// Two workers and 16 places of its own; when they are full, 503.
func renderElsewhere(s *shop) service.Future {
	return s.reports.Submit(s.render)
}

var sleeping = &fault.Fault{
	Profile: "A",
	Cause:   rules.BlockingOnExecutor,
	Buggy:   reporting(renderInPlace),
	Fixed:   reporting(renderElsewhere),
	FixOnly: []string{"reports"},
	Expect:  movesExecutor("in time.Sleep", "time.Sleep"),
	Lesson: fault.Lesson{
		Bug:      "The report blocks a worker of the executor that every request shares. Two reports take both workers, and health queues behind them.",
		Decides:  "Both shared workers are in time.Sleep, CPU time stands still, and health's handler waits for a worker, then gets 200.",
		Look:     []fault.Command{fault.Stacks, {Shows: "the same as a table", Line: `go tool pprof -top "$PPROF/goroutine"`}},
		Tempting: "\"The database is slow.\" Health touches no database. Nor does the future in the signature help: it is already finished when it is returned.",
		Limits:   "Reports are as slow as before, and past 18 at once they get 503 with Retry-After. The repair isolates; it adds no capacity.",
		Reports:  []string{"argoproj/argo-workflows#13011"},
	},
}
