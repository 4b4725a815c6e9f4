package faults

import (
	"errors"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// Lesson is a fault's lesson with everything that is shown beside it.
type Lesson struct {
	Profile  string          `json:"profile"`
	Cause    diagnosis.Cause `json:"cause"`
	Symptom  string          `json:"symptom"`
	Decides  string          `json:"decides"`
	Look     []fault.Command `json:"look"`
	Tempting string          `json:"tempting"`
	Bug      string          `json:"bug"`
	Buggy    fault.Listing   `json:"buggy"`
	Repair   string          `json:"repair"`
	Fixed    fault.Listing   `json:"fixed"`
	Limits   string          `json:"limits"`
	Reports  []Report        `json:"reports,omitempty"`
}

// Report is the same fault in a public project.
type Report struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

// Explain gives the fault's lesson, with the source of both twins.
func (e Entry) Explain() (Lesson, error) {
	buggy, buggyErr := e.Family.Listing(e.Buggy)
	fixed, fixedErr := e.Family.Listing(e.Fixed)
	l := Lesson{
		Profile: e.Profile, Cause: e.Cause, Symptom: e.Family.Symptom, Decides: e.Lesson.Decides, Look: e.Lesson.Look,
		Tempting: e.Lesson.Tempting, Bug: e.Lesson.Bug, Buggy: buggy, Repair: rules.For(e.Cause).Repair, Fixed: fixed, Limits: e.Lesson.Limits,
	}
	for _, name := range e.Lesson.Reports {
		// GitHub sends an issue's address on to the pull request of that number.
		l.Reports = append(l.Reports, Report{name, "https://github.com/" + strings.Replace(name, "#", "/issues/", 1)})
	}
	return l, errors.Join(buggyErr, fixedErr)
}
