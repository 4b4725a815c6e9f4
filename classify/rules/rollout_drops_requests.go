package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
)

// RolloutDropsRequests is a broad cause, which its promise proves.
const RolloutDropsRequests = promises.RolloutDropsRequests

var rolloutDropsRequests = &Rule{
	Cause:  RolloutDropsRequests,
	Doc:    "Requests fail while one instance replaces another, for a reason that no rule names.",
	Repair: "Read the log of the instance that failed: it may depend on a file, lock or port that the other takes or removes.",
}
