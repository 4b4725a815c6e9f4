package midway

import (
	"os"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

// This is log.Fatal. It ends every other request too.
func shelveOrExit(s *shop, db database) error {
	if _, err := s.write(db, raiseStock); err != nil {
		s.Log.Error("a write failed", "error", err)
		os.Exit(1)
	}
	return nil
}

// The error ends this request alone.
func shelveOrFail(s *shop, db database) error {
	_, err := s.write(db, raiseStock)
	return err
}

func shelving(shelve func(*shop, database) error) fault.Twin {
	return twin(shelve, func(p *parts) { p.shelve = shelve })
}

var crash = &fault.Fault{
	Profile:  "G8",
	Cause:    rules.ServiceCrashed,
	Buggy:    shelving(shelveOrExit),
	Fixed:    shelving(shelveOrFail),
	Telltale: secondWriteFails,
	Expect: []fault.Expectation{
		fault.Differs(secondWriteFails.Reads("a failed write ends the process", func(t *evidence.Trial) string {
			return measure.YesNo(t.Exit != nil)
		}), "yes", "no"),
	},
	Lesson: fault.Lesson{
		Bug:      "An error that was thought impossible is treated as fatal, so one failed statement ends the process.",
		Decides:  "One statement fails, the client's connection drops, and the process has exited with nobody asking it to.",
		Look:     []fault.Command{process, fault.Log},
		Tempting: "\"net/http recovers from whatever a handler does.\" It recovers a panic in the handler's own goroutine. It cannot stop an exit.",
		Limits:   "A panic in a goroutine that the handler started ends the process too, unless that goroutine recovers.",
	},
}
