// Package junit renders runs in the XML form that CI systems display.
package junit

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/text"
)

type counts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     float64 `xml:"time,attr"`
}

type suites struct {
	XMLName xml.Name `xml:"testsuites"`
	counts
	Suite suite `xml:"testsuite"`
}

type suite struct {
	Name string `xml:"name,attr"`
	counts
	Cases []testCase `xml:"testcase"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Time    float64  `xml:"time,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
	Skipped *problem `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// Render makes a test case of each run. An inconclusive run is an error, never a
// pass or a skip, and so is whatever kept the command from finishing.
func Render(command string, runs []*record.Run, skips []record.Skip, seconds float64, stopped error) ([]byte, error) {
	s := suite{Name: "diaglab " + command, counts: counts{Skipped: len(skips), Time: float64(int(seconds*1000)) / 1000}}
	class, seen := "diaglab."+command, map[string]int{}
	for _, run := range runs {
		c := testCase{Name: run.Title(), Class: class, Time: run.Seconds, Output: describe(run)}
		if seen[c.Name]++; seen[c.Name] > 1 {
			c.Name = fmt.Sprintf("%s #%d", c.Name, seen[c.Name])
		}
		switch run.Status {
		case record.Passed:
		case record.Failed:
			s.Failures++
			c.Failure = &problem{failure(run), c.Output}
		default:
			s.Errors++
			c.Error = &problem{string(run.Status) + ": " + run.Diagnosis.Summary + run.Diagnosis.Unproved, c.Output}
		}
		s.Cases = append(s.Cases, c)
	}
	for _, skip := range skips {
		s.Cases = append(s.Cases, testCase{Name: skip.Title(), Class: class, Skipped: &problem{Message: skip.Reason}})
	}
	if stopped != nil {
		s.Errors++
		s.Cases = append(s.Cases, testCase{Name: command, Class: class, Error: &problem{"it could not finish", stopped.Error()}})
	}
	s.Tests = len(s.Cases)
	body, err := xml.MarshalIndent(suites{counts: s.counts, Suite: s}, "", "  ")
	return append(append([]byte(xml.Header), body...), '\n'), err
}

// IsOurs reports whether a file starts as one from Render does. Another tool's results do not.
func IsOurs(content []byte) bool {
	return bytes.HasPrefix(content, []byte("<?xml")) && bytes.Contains(content, []byte(`<testsuite name="diaglab `))
}

func failure(run *record.Run) string {
	var reasons []string
	for _, e := range run.Unmet() {
		reasons = append(reasons, e.Complaint())
	}
	if len(reasons) == 0 {
		for _, f := range run.Diagnosis.Findings {
			title := f.Title()
			if f.Trial != "" {
				title += " (trial " + f.Trial + ")"
			}
			reasons = append(reasons, title+": "+f.Summary)
		}
	}
	return strings.Join(reasons, "; ")
}

func describe(run *record.Run) string {
	var b strings.Builder
	if run.Diagnosis.Verdict != "" {
		text.New(&b).Diagnosis(run)
	}
	return strings.TrimSpace(b.String()) + "\nEvidence: " + run.Dir
}
