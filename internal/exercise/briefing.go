package exercise

import (
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
)

// Healthy is the answer "nothing is wrong".
const Healthy = string(diagnosis.Healthy)

// Briefing is all that a learner is told. It is the same for every case of a family.
type Briefing struct {
	Symptom string `json:"symptom"`
	// Background says what the service promises, and Probe what was done to it.
	Background string   `json:"background"`
	Probe      string   `json:"probe"`
	Predict    string   `json:"predict"`
	Choices    []Choice `json:"choices"`
	// Hard marks a case that may have several causes, and has something harmless that looks like one.
	Hard bool `json:"hard,omitempty"`
}

// Choice is one possible answer.
type Choice struct {
	Cause string `json:"cause"`
	Means string `json:"means"`
}

// Brief gives a family's briefing.
func Brief(family *fault.Family) Briefing {
	b := briefings[family.Probe]
	b.Symptom = family.Symptom
	for _, f := range family.Faults {
		b.Choices = append(b.Choices, Choice{string(f.Cause), rules.For(f.Cause).Doc})
	}
	b.Choices = append(b.Choices, Choice{Healthy, "Nothing is wrong with this service."})
	return b
}

var briefings = map[evidence.Probe]Briefing{
	evidence.Starve: {
		Background: "The health check is said to time out whenever someone asks for a slow page. That page may be slow; health may not.",
		Probe:      "The driver timed health at rest, among two slow requests, and afterwards, and took stacks, CPU time and database sessions on the way. It slowed the dependency too, which the service may or may not call.",
		Predict:    "Where do you expect health to be waiting, and what would the slow requests be doing?",
	},
	evidence.Retry: {
		Background: "However often a write is sent with one key, it should leave one row and cause one call to the dependency. Another body under a used key should be refused.",
		Probe:      "The driver repeated a write after a timeout, after a success, on two instances at once, and with another body. It counted the rows from its own connection.",
		Predict:    "Which kind of repeat do you expect to go wrong, and which count would show it?",
	},
	evidence.Cancel: {
		Background: "The service streams downloads. Whatever a stream takes should come back when its client leaves.",
		Probe:      "In each round the driver opened a stream, read a little and hung up. It then took stacks, descriptors, files and database sessions. Unless the rounds had settled the matter, it went on to leave many more streams.",
		Predict:    "What do you expect to grow from round to round, and what to stay flat?",
	},
	evidence.Stop: {
		Background: "On SIGTERM the service should refuse new jobs, finish those it accepted (202), remove its lock file, and exit within its grace period. It may end a stream, and exit status 143 is usual.",
		Probe:      "The driver held job one (key 1) at a table lock, opened a slow request and a stream, and sent SIGTERM. It then offered job two (key 2), released the lock and waited.",
		Predict:    "What do you expect to become of each job, and of the process?",
	},
	evidence.Rollout: {
		Background: "Instance 2 replaces instance 1. It gets traffic once it is ready, the routing is slow to learn that instance 1 has gone, and a failed health check would get it restarted. Its dependency is optional.",
		Probe:      "The driver played the platform under steady traffic, and then made the dependency fail.",
		Predict:    "Which instance do you expect to fail requests, and at what moment?",
	},
	evidence.Config: {
		Background: "A flag should win over the environment, and that over the file. An empty value should stop the start. The service is given a token and a password, and masks neither: any masking in the evidence is the driver's.",
		Probe:      "The driver started the service with a limit set in several places, asked for more and more items to find the limit in force, and kept the output.",
		Predict:    "Which limit should be in force in each round, and what else could be wrong?",
	},
	evidence.Sweep: {
		Background: "One request has a key, and must be announced to the dependency once. The other has none, and first asks the dependency for a price. Whatever fails, a success should mean that all is done once, and anything else all or nothing. A retry should be able to finish, and the service should stay up, let go of a silent dependency and spare a failing one.",
		Probe:      "In each trial the driver injected one fault at one statement or call, on a fresh process and database, and retried an unacknowledged request that has a key. The case shows a few trials, with the clean runs to compare them with.",
		Predict:    "Which step would you least like to fail, and what would that leave behind?",
	},
	evidence.Race: {
		Background: "One request takes one from a count. Two each clear a flag, unless it is the last that is set. Two move an amount between the same rows, in opposite directions. Any two at once should end as they do one after the other.",
		Probe:      "In each trial the driver held one request at a statement while another ran on a second instance, on a fresh database. The case shows a few trials, with the same requests run alone and in each order.",
		Predict:    "Which pair do you expect to go wrong, and would the replies show it, or only the rows?",
	},
}
