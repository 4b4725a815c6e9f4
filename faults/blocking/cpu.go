package blocking

import (
	"crypto/sha256"
	"time"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

// Nothing here blocks, so it looks safe to run on a shared worker.
func signInPlace(s *shop) service.Future {
	return service.Finished(s.sign())
}

// The computation costs as much, on workers that health does not need.
func signElsewhere(s *shop) service.Future {
	return s.reports.Submit(s.sign)
}

// sign stretches a hash for the length of the hold.
func (s *shop) sign() error {
	var sum [sha256.Size]byte
	for start := time.Now(); time.Since(start) < s.Hold; {
		for range 1000 {
			sum = sha256.Sum256(sum[:])
		}
	}
	return nil
}

var computing = &fault.Fault{
	Profile: "A2",
	Cause:   rules.CPUOnExecutor,
	Buggy:   reporting(signInPlace),
	Fixed:   reporting(signElsewhere),
	FixOnly: []string{"reports"},
	Expect:  append(movesExecutor("computing", "runnable", ".sign\n"), fault.Differs(cpuTime(0), "rises", "")),
	Lesson: fault.Lesson{
		Bug:     "The report computes on the executor that every request shares, and health queues until it is done.",
		Decides: "The same workers are runnable in two dumps, and CPU time rises meanwhile. Either alone proves nothing: unrelated goroutines are runnable too.",
		Look: []fault.Command{
			fault.States,
			{Shows: "where the CPU time goes", Line: `go tool pprof -top "$PPROF/profile?seconds=1"`},
		},
		Tempting: "\"The machine is out of CPU.\" The fixed twin burns as much and answers health at once. Health lacked a worker, not a core.",
		Limits:   "Beside busy workers health is still several times slower than at rest. With more computing workers than cores, everything slows down.",
	},
}
