package shutdown

import (
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// With something left to do, the shell stays as the main process.
func runService() string {
	return `"$@"; exit $?`
}

// The service replaces the shell, and keeps its process id.
func execService() string {
	return `exec "$@"`
}

// startedBy puts a start script in front of the service.
func startedBy(script func() string) func(*target.Target, service.Spec) {
	return func(t *target.Target, _ service.Spec) {
		t.Start = append([]string{"/bin/sh", "-c", script(), "start"}, t.Start...)
	}
}

func scripted(script func() string) fault.Twin {
	t := twin(script, func(*jobService) {})
	t.Adjust = startedBy(script)
	return t
}

var wrapper = &fault.Fault{
	Profile: "D5",
	Cause:   rules.SignalNotForwarded,
	Killed:  true,
	Buggy:   scripted(runService),
	Fixed:   scripted(execService),
	Expect: append([]fault.Expectation{
		fault.Differs(measure.Last("processes before the signal", working, evidence.KindProcesses,
			func(o *evidence.Observation) int { return len(o.Processes.List) }), "2", "1"),
		fault.Differs(jobTwo, "accepted", "turned away"),
		fault.Differs(rowsTwo, "1", "0"),
		fault.Differs(measure.Answers("health after the stop", stopped, evidence.RoleHealth), "200", "connection refused"),
	}, finishesWork...),
	Lesson: fault.Lesson{
		Bug:      "A shell wrapper is the main process. It takes the SIGTERM, and the service, its child, never hears of it.",
		Decides:  "The started process is gone, and a descendant still answers health and runs new jobs.",
		Look:     []fault.Command{{Shows: "the wrapper's children, before the signal", Line: `pgrep -l -P $PID`}, fault.Log},
		Tempting: "\"The signal handler is broken.\" It is sound, and was never called: the log has no line about stopping.",
		Limits:   "As a container's PID 1 the shell does not die: it ignores the SIGTERM, and both run on until SIGKILL. exec mends that too, but nothing in the script can run after it. A wrapper that must clean up has to trap the signal, forward it, and wait.",
	},
}
