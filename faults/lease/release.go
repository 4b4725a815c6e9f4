package lease

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// The counter and the log line say that the stream was cleaned up.
func countOnly(f *feed, _ *lease) {
	f.Counters.Add("ended", 1)
}

// release runs once, however many callers race for it.
func countAndRelease(f *feed, taken *lease) {
	f.Counters.Add("ended", 1)
	taken.release()
}

func ending(onEnd func(*feed, *lease)) fault.Twin {
	return twin(onEnd, func(f *feed) { f.onEnd = onEnd })
}

var unreleased = &fault.Fault{
	Profile: "C",
	Cause:   rules.LeaseNotReleased,
	Buggy:   ending(countOnly),
	Fixed:   ending(countAndRelease),
	Expect: []fault.Expectation{
		fault.Both(measure.Counter("streams ended after round 2", roundTwo, "ended"), "2"),
		fault.Both(measure.Goroutines("handlers left after round 2", roundTwo, "serveStream"), "0"),
		fault.Differs(openLeaseFiles("lease descriptors after round 2", roundTwo), "2", "0"),
		fault.Differs(measure.Files("temporary files after round 2", roundTwo), "2", "0"),
		fault.Differs(measure.Counter("free permits after round 2", roundTwo, "permits"), "0", "2"),
		fault.Differs(measure.Answers("round 3", measure.InRound(evidence.StepRound, 3), evidence.RoleStream), "503", "200"),
		refusedFrom3,
	},
	Lesson: fault.Lesson{
		Bug:      "The end-of-stream callback counts the stream as ended, and releases neither its permit nor its file.",
		Decides:  "After two disconnects no goroutine of theirs is left, two files are still open, and every later stream gets 503.",
		Look:     []fault.Command{fault.Descriptors, fault.Files, fault.Stacks},
		Tempting: "\"The log says closed and the counter agrees.\" Both are the service's own claims. The operating system says that the files are open.",
		Limits:   "Two live streams still use up both permits. A handler that never returns never reaches the callback.",
		Reports:  []string{"vitessio/vitess#2599", "openfga/openfga#3106"},
	},
}
