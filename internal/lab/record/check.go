package record

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// Check is the result of all the probes on a user's service.
type Check struct {
	// Verdict leaves accepted findings aside.
	Verdict diagnosis.Verdict `json:"verdict"`
	Probes  []*Run            `json:"probes"`
	Skipped []Skip            `json:"skipped"`
	// Crashes has the end of the service's output from the last times that it crashed, where no bundle has it.
	Crashes []string `json:"crashes,omitempty"`
}

// Skip is a probe, or one step of it, that did not run.
type Skip struct {
	Probe  evidence.Probe `json:"probe"`
	Step   string         `json:"step,omitempty"`
	Reason string         `json:"reason"`
}

// Title names what was skipped.
func (s Skip) Title() string {
	if s.Step == "" {
		return string(s.Probe)
	}
	return string(s.Probe) + ", " + s.Step
}
