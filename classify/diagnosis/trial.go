package diagnosis

import "github.com/diaglab/diaglab/evidence"

// Trial is what became of one trial of a sweep or a race.
type Trial struct {
	ID string `json:"id"`
	evidence.Script
	// Observation is the id of the run that counts, which is the last.
	Observation string `json:"observation"`
	// Run is that run, for the reports to draw.
	Run *evidence.Trial `json:"-"`
	// Status is Untested for a trial that did not take effect.
	Status Status  `json:"status"`
	Causes []Cause `json:"causes,omitempty"`
}
