// Package fault is the shape of the catalogue: families, their faults, and each
// fault's twins, expectations and lesson.
package fault

import (
	"embed"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

// Variant is which of a fault's twins runs.
type Variant string

// The twins differ in the one thing that is the bug.
const (
	Buggy Variant = "buggy"
	Fixed Variant = "fixed"
)

// Family is the faults that share a complaint, a service and a probe.
type Family struct {
	Letter  string
	Probe   evidence.Probe
	Symptom string
	// Hold is the default under a probe, and HoldByHand under serve.
	Hold, HoldByHand time.Duration
	// Declare adds the family's requests and dependencies to a bare target.
	Declare func(*target.Target, service.Spec)
	// ByHand provokes the symptom with ordinary commands. It is the same for every fault.
	ByHand func(disguise.Names) []Command
	// Expect holds for every fault of the family.
	Expect []Expectation
	Faults []*Fault
	// Source is the package's own code, from which lessons quote.
	Source embed.FS
	// Module describes the service as a learner gets it to repair.
	Module func() Module
}

// Fault is one bug, with its repair.
type Fault struct {
	Profile      string
	Cause        diagnosis.Cause
	Buggy, Fixed Twin
	// Database is set where only this fault of its family needs one.
	Database bool
	// Killed is set where the buggy twin cannot stop by itself.
	Killed bool
	// Telltale is the trial that shows it, under the probes sweep and race.
	Telltale measure.Telltale
	// FixOnly names what the family's service has only for this fault's repair. A learner's module goes without.
	FixOnly []string
	Expect  []Expectation
	Lesson  Lesson
}

// Twin returns one of the two.
func (f *Fault) Twin(variant Variant) Twin {
	if variant == Buggy {
		return f.Buggy
	}
	return f.Fixed
}

// Twin is one version of the service.
type Twin struct {
	// Code is the function that differs from the other twin's. Lessons show its source.
	Code  any
	Setup func(*service.Service) error
	// Parts tells which functions the twin is put together from.
	Parts func() Parts
	// Adjust, if set, changes what lies outside the process: its schema or how it is started.
	Adjust func(*target.Target, service.Spec)
}

// Expectation is a named thing that a scenario's evidence must show. An empty
// value expects nothing of that twin.
type Expectation struct {
	measure.Measure
	Buggy, Fixed string
}

// Differs expects one value of the buggy twin and another of the fixed.
func Differs(m measure.Measure, buggy, fixed string) Expectation { return Expectation{m, buggy, fixed} }

// Both expects the same of both twins.
func Both(m measure.Measure, want string) Expectation { return Expectation{m, want, want} }

// Want is the value expected of one twin.
func (e Expectation) Want(variant Variant) string {
	if variant == Buggy {
		return e.Buggy
	}
	return e.Fixed
}

// Lesson is what there is to learn from a fault.
type Lesson struct {
	// Bug says what the code does wrong, and Decides what in the evidence shows it.
	Bug, Decides string
	Look         []Command
	// Tempting is the wrong conclusion, and why it is wrong.
	Tempting string
	// Limits is what the repair does not promise.
	Limits string
	// Reports are the same fault in public projects, as "owner/repository#number".
	Reports []string
}

// Command is a shell line. It may use $URL, $URL2, $PPROF, $PID, $DB, $TMP, $LOG
// and $UPSTREAM, which serve prints.
type Command struct {
	Shows string `json:"shows"`
	Line  string `json:"line"`
}

// Commands that many lessons use.
var (
	Stacks      = Command{"goroutines, grouped", `curl -s "$PPROF/goroutine?debug=1"`}
	States      = Command{"goroutines, with their wait states", `curl -s "$PPROF/goroutine?debug=2"`}
	Descriptors = Command{"open files and sockets", `lsof -nP -a -p $PID -d 3-999`}
	Files       = Command{"temporary files", `find "$TMP" -mindepth 1`}
	Log         = Command{"the service's output", `cat "$LOG"`}
	Sessions    = Command{"database sessions", `psql "$DB" -c "select state, wait_event, query from pg_stat_activity where application_name = current_setting('application_name') and pid <> pg_backend_pid()"`}
)

// Rows is the command that lists a table's rows.
func Rows(table string) Command {
	return Command{"the rows", `psql "$DB" -c "select * from ` + table + `"`}
}
