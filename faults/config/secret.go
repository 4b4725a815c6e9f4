package config

import (
	"log/slog"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// It was harmless before the struct had a token in it.
func logEverything(log *slog.Logger, in settings) {
	log.Info("configured", "settings", in)
}

// A field added later is not logged until someone chooses it.
func logChosenFields(log *slog.Logger, in settings) {
	log.Info("configured", "signs_requests", in.Token != "")
}

func announcing(announce func(*slog.Logger, settings)) fault.Twin {
	return twin(announce, parts{flagFirst, announce})
}

var loggedSecret = &fault.Fault{
	Profile: "F2",
	Cause:   rules.SecretInLog,
	Buggy:   announcing(logEverything),
	Fixed:   announcing(logChosenFields),
	Expect:  []fault.Expectation{fault.Differs(tokenInOutput, "yes", "no"), fault.Both(flagLimit, "30")},
	Lesson: fault.Lesson{
		Bug:      "The whole configuration is logged at start-up, with the token and the database's password in it.",
		Decides:  "A token that was made up for this run is in the output. The bundle has it masked.",
		Look:     []fault.Command{{Shows: "the start-up line", Line: `grep configured "$LOG"`}},
		Tempting: "\"We mask fields called password.\" This one is inside a URL. A list of what to hide misses the next secret; a list of what to show does not.",
		Limits:   "What was logged stays logged, so rotate the secrets. Error messages can quote a URL too.",
		Reports:  []string{"prometheus-community/postgres_exporter#1042"},
	},
}
