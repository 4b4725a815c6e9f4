package config

import (
	"cmp"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/faults/fault"
)

// The first that is set wins, and the environment is listed first.
func environmentFirst(given layers) int {
	return cmp.Or(given.environment, given.flag, given.file, defaultLimit)
}

// The flag over the environment over the file.
func flagFirst(given layers) int {
	return cmp.Or(given.flag, given.environment, given.file, defaultLimit)
}

func merging(merge func(layers) int) fault.Twin { return twin(merge, parts{merge, logChosenFields}) }

var wrongOrder = &fault.Fault{
	Profile: "F",
	Cause:   rules.ConfigPrecedence,
	Buggy:   merging(environmentFirst),
	Fixed:   merging(flagFirst),
	Expect:  []fault.Expectation{fault.Differs(flagLimit, "20", "30"), fault.Both(tokenInOutput, "no")},
	Lesson: fault.Lesson{
		Bug:      "The layers of settings are merged in the wrong order, so the environment silently overrides the flag.",
		Decides:  "Given 10, 20 and 30, it serves 20 items and refuses 21.",
		Look:     []fault.Command{{Shows: "the limit in force", Line: `curl -s "$URL/items?count=20" "$URL/items?count=21"`}},
		Tempting: "\"The flag is on the command line, so it is in force.\" ps shows what was asked for. Only a request shows what is obeyed.",
		Limits:   "An override still hides the layers beneath it: a changed file does nothing while the variable is set.",
	},
}
