// Package record is a run's folder: run.json, the evidence, and the report.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// The contents of a run's folder.
const (
	RunFile     = "run.json"
	EvidenceDir = "evidence"
	ReportFile  = "report.html"
	// JournalFile stands in for EvidenceDir until the run has saved that.
	JournalFile = "journal.jsonl"
)

// Status is how a run came out.
type Status string

// Failed means a failed expectation or, for a user's service, a fault.
const (
	Passed       Status = "passed"
	Failed       Status = "failed"
	Inconclusive Status = "inconclusive"
	// Incomplete is a run that was interrupted, or that the lab could not finish.
	Incomplete Status = "incomplete"
)

// Run is what was started and what came of it. Profile, Variant and
// Expectations are empty for a user's service.
type Run struct {
	Profile string         `json:"profile,omitempty"`
	Variant string         `json:"variant,omitempty"`
	Probe   evidence.Probe `json:"probe"`
	// Request says which slow request or stream was used, if the file has several.
	Request string `json:"request,omitempty"`
	Symptom string `json:"symptom,omitempty"`
	Status  Status `json:"status"`
	Passed  bool   `json:"passed"`
	// Dir is left out of RunFile, so that the folder can be moved and passed on.
	Dir string `json:"dir,omitempty"`
	// Binary is the SHA-256 of the diaglab that ran.
	Binary  string    `json:"binary_sha256"`
	Began   time.Time `json:"began"`
	Seconds float64   `json:"seconds"`
	// Missed counts the earlier attempts whose window was missed. Their bundles are in missed-1 and so on.
	Missed       int                 `json:"missed_windows,omitempty"`
	Expectations []Expectation       `json:"expectations,omitempty"`
	Diagnosis    diagnosis.Diagnosis `json:"diagnosis"`
	// Accepted has, by its title, the reason for each finding that the user has chosen to live with.
	Accepted map[string]string `json:"accepted,omitempty"`
	// Command is the start of a command line that checks the same service again.
	Command string `json:"-"`
	// Suspects and Notices are a capture's, whose verdict seldom says all that its stacks suggest.
	Suspects []diagnosis.Suspect `json:"-"`
	Notices  []string            `json:"-"`
}

// Expectation is one named thing that the evidence had to show.
type Expectation struct {
	Name string `json:"name"`
	Want string `json:"want"`
	Got  string `json:"got"`
	// Detail is the figure behind Got, such as a time.
	Detail string `json:"detail,omitempty"`
	Passed bool   `json:"passed"`
}

// Complaint says how an expectation was not met.
func (e Expectation) Complaint() string {
	return fmt.Sprintf("%s: want %s, got %s", e.Name, e.Want, e.Got)
}

// Unmet lists the expectations that failed.
func (r *Run) Unmet() []Expectation {
	return slices.DeleteFunc(slices.Clone(r.Expectations), func(e Expectation) bool { return e.Passed })
}

// Title names the run: "B buggy", or the probe and its request for a user's service.
func (r *Run) Title() string {
	if r.Profile == "" {
		return strings.TrimSpace(string(r.Probe) + " " + r.Request)
	}
	return r.Profile + " " + r.Variant
}

// Conclude sets the status.
func (r *Run) Conclude(status Status) { r.Status, r.Passed = status, status == Passed }

// Worst is the status of several runs together.
func Worst(runs []*Run) Status {
	for _, status := range []Status{Incomplete, Failed, Inconclusive} {
		for _, r := range runs {
			if r.Status == status {
				return status
			}
		}
	}
	return Passed
}

// NewDir makes a folder under parent that no other run has, named after the label and the time.
func NewDir(parent, label string, access evidence.Access) (string, error) {
	err := os.MkdirAll(parent, 0o777)
	base := filepath.Join(parent, time.Now().Format("20060102-150405-")+label)
	for n := 1; err == nil || n > 1 && errors.Is(err, fs.ErrExist); n++ {
		dir := base
		if n > 1 {
			dir = fmt.Sprintf("%s-%d", base, n)
		}
		if err = os.Mkdir(dir, access.DirMode()); err == nil {
			return dir, nil
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return "", fmt.Errorf("cannot write to %s: %w", parent, err)
}

// LoadBundle reads a bundle, given its folder or the run's folder around it.
func LoadBundle(dir string) (*evidence.Bundle, error) {
	switch {
	case has(dir, evidence.IndexFile), has(dir, evidence.ObservationsFile):
	case has(dir, JournalFile):
		return evidence.LoadJournal(filepath.Join(dir, JournalFile))
	case has(dir, EvidenceDir):
		dir = filepath.Join(dir, EvidenceDir)
	case !has(dir, evidence.SumsFile):
		if _, err := os.Stat(dir); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s is neither a bundle nor a run's folder: it has no %s and no %s/", dir, evidence.IndexFile, EvidenceDir)
	}
	return evidence.Load(dir)
}

// Load reads a run's folder. For a bare bundle the run has only its probe and
// folder. Its diagnosis is as it was stored: classify the bundle for a proved one.
func Load(dir string) (*Run, *evidence.Bundle, error) {
	bundle, err := LoadBundle(dir)
	if err != nil {
		return nil, nil, err
	}
	run := &Run{Probe: bundle.Probe, Dir: dir}
	path := filepath.Join(dir, RunFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return run, bundle, nil
	}
	if err == nil {
		err = json.Unmarshal(text, run)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return run, bundle, nil
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
