package shutdown

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// It reads in the right order, but hooks run in reverse: close comes first,
// and cancels the workers.
func closeThenDrain(s *jobService) {
	s.OnStop("drain", s.runDrain)
	s.addUnreliableHooks()
	s.OnStop("close", s.resources.close)
}

// Registered last, the drain runs first.
func drainThenClose(s *jobService) {
	s.OnStop("close", s.resources.close)
	s.addUnreliableHooks()
	s.OnStop("drain", s.runDrain)
}

func registering(register func(*jobService)) fault.Twin {
	return twin(register, func(s *jobService) { s.register = register })
}

var lostWork = &fault.Fault{
	Profile: "D",
	Cause:   rules.AcceptedWorkLost,
	Buggy:   registering(closeThenDrain),
	Fixed:   registering(drainThenClose),
	Expect: []fault.Expectation{
		fault.Differs(rowsOne, "0", "1"),
		fault.Differs(slowAnswer, "", "200"),
		fault.Both(jobTwo, "turned away"), fault.Both(rowsTwo, "0"),
	},
	Lesson: fault.Lesson{
		Bug:      "The hook that cancels the workers runs before the drain, which then finds nothing left to wait for.",
		Decides:  "Job one got 202 and was seen waiting in PostgreSQL before SIGTERM. Afterwards it has no row.",
		Look:     []fault.Command{fault.Rows("orders"), fault.Sessions},
		Tempting: "\"It logged closed and exited 143, so it stopped gracefully.\" Both twins do. Only the rows say what became of the work.",
		Limits:   "Work that outlasts the drain's deadline, or a SIGKILL, is still lost. What must survive has to be stored before it is accepted.",
		Reports:  []string{"google/certificate-transparency-go#261", "grpc/grpc-go#1110"},
	},
}
