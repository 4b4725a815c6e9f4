// Package diagnosis holds what the classifier concludes.
package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// Cause names a mechanism of failure. The names are fixed: scripts use them.
type Cause string

// Verdict is the overall result of reading some evidence.
type Verdict string

// The three verdicts. Missing evidence gives Inconclusive, never Healthy.
const (
	Fault        Verdict = "fault"
	Healthy      Verdict = "healthy"
	Inconclusive Verdict = "inconclusive"
)

// Diagnosis is a verdict with its proof.
type Diagnosis struct {
	Verdict Verdict `json:"verdict"`
	// Findings is empty, never nil, unless the verdict is Fault.
	Findings []Finding `json:"findings"`
	// Promises are those that the probe tests. Bare dumps have none.
	Promises []Promise `json:"promises"`
	// Trials are those of a sweep or a race.
	Trials []Trial `json:"trials,omitempty"`
	// Coverage counts them, and says what was left out.
	Coverage string `json:"coverage,omitempty"`
	// Summary says why the verdict is Healthy or Inconclusive.
	Summary string `json:"summary,omitempty"`
	// Evidence and RuledOut are the proof of a Healthy verdict.
	Evidence []Citation `json:"evidence,omitempty"`
	RuledOut []Rival    `json:"ruled_out,omitempty"`
	// Next says what to collect when the evidence does not settle the matter.
	Next string `json:"next,omitempty"`
	// Unproved is what would have made the verdict Inconclusive, had there been no finding.
	Unproved string `json:"unproved,omitempty"`
	// MissedWindow marks a doubt that a wider run may settle.
	MissedWindow bool `json:"missed_window,omitempty"`
}

// Promise is something that a sound service does, and what became of it.
type Promise struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Summary says what was seen and at what load, or why nothing was.
	Summary  string     `json:"summary"`
	Evidence []Citation `json:"evidence"`
}

// Status is what became of a promise.
type Status string

// A promise is Kept only where the probe was seen to put it to the test.
const (
	Kept     Status = "kept"
	Broken   Status = "broken"
	Untested Status = "untested"
)

// Finding is one cause and the observations that prove it.
type Finding struct {
	Cause Cause `json:"cause"`
	// Request is the name of the listed request that has the fault, and Trial the id of the trial that proves it.
	Request string `json:"request,omitempty"`
	Trial   string `json:"trial,omitempty"`
	// Others counts the further trials that showed it.
	Others int `json:"other_trials,omitempty"`
	// Ignore has the entries of diaglab.yaml's ignore under which the difference would be none.
	Ignore   []string   `json:"ignore,omitempty"`
	Summary  string     `json:"summary"`
	Evidence []Citation `json:"evidence"`
	// RuledOut lists the look-alikes, nearest first.
	RuledOut []Rival `json:"ruled_out"`
	Repair   string  `json:"repair"`
	// Location is the service's own code at fault, where stacks show it.
	Location *stacks.Frame `json:"location,omitempty"`
	// Route is the request that shows the fault, and Subject what was leaked, stored or left. They say where to look if there is no Location.
	Route   string `json:"route,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Consequences are further symptoms that this cause explains.
	Consequences []string `json:"consequences,omitempty"`
	// Timing marks a finding that a busy machine could explain. check reports one only if it comes twice.
	Timing bool `json:"timing,omitempty"`
}

// Title is the cause with its request, if it has one, as accept names it.
func (f Finding) Title() string {
	if f.Request == "" {
		return string(f.Cause)
	}
	return string(f.Cause) + " in " + f.Request
}

// Where says where to look: at a line, or else at the route and the subject. It is empty if none is known.
func (f Finding) Where() string {
	switch {
	case f.Location != nil:
		return f.Location.String()
	case f.Route != "" && f.Subject != "":
		return f.Route + " (" + f.Subject + ")"
	}
	return f.Route + f.Subject
}

// Citation points at one observation, or at a place in a dump file.
type Citation struct {
	ID   string `json:"id"`
	File string `json:"file"`
	Line int    `json:"line"`
	Says string `json:"says"`
}

// Rival is a cause that the evidence excludes.
type Rival struct {
	Cause   Cause  `json:"cause"`
	Because string `json:"because"`
	// Evidence holds observation ids.
	Evidence []string `json:"evidence"`
	// Unrelated marks a fault that could not pass for the finding's, so that the proof stands without ruling it out.
	Unrelated bool `json:"-"`
}

// Causes lists the causes of the findings in order, each once.
func (d Diagnosis) Causes() []Cause {
	causes := []Cause{}
	for _, f := range d.Findings {
		if !slices.Contains(causes, f.Cause) {
			causes = append(causes, f.Cause)
		}
	}
	return causes
}

// Answer is the diagnosis in a word: its causes in the order of the alphabet, or else its verdict.
func (d Diagnosis) Answer() string {
	var causes []string
	for _, cause := range d.Causes() {
		causes = append(causes, string(cause))
	}
	slices.Sort(causes)
	return cmp.Or(strings.Join(causes, ", "), string(d.Verdict))
}
