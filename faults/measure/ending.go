package measure

import (
	"fmt"

	"github.com/diaglab/diaglab/evidence"
)

// What every scenario's ending is measured by.
var (
	// Stop is never "exit 143" if anything had to be killed.
	Stop = Measure{"how it stopped", func(all evidence.Observations) (string, string) {
		if len(all.Events(evidence.Killed)) > 0 {
			return "SIGKILL", ""
		}
		value, detail := Unseen, ""
		for _, signal := range all.Events(evidence.Terminated) {
			exit := all.On(signal.Instance).Of(evidence.KindExit).First()
			switch {
			case exit == nil:
				return Unseen, ""
			case exit.Exit.Code != 143:
				return exit.Exit.String(), ""
			}
			value, detail = "exit 143", fmt.Sprint("in ", exit.At-signal.At)
		}
		return value, detail
	}}
	// ClosingLine reads the first instance that was asked to stop. A sweep has killed those before it.
	ClosingLine = Measure{"closing line in its log", func(all evidence.Observations) (string, string) {
		signal := all.Events(evidence.Terminated).First()
		if signal == nil {
			return Unseen, ""
		}
		return Logged("", signal.Instance, "msg=closed").Take(all)
	}}
	// FilesLeft covers both the temporary files and, in the stop probe, those to be removed on exit.
	FilesLeft = Files("files left behind", func(all evidence.Observations) evidence.Observations {
		return all.In(evidence.StepEnd, evidence.StepStopped)
	})
	SessionsLeft = Last("database sessions left behind", In(evidence.StepEnd), evidence.KindSessions,
		func(o *evidence.Observation) int { return len(o.Sessions.List) })
)
