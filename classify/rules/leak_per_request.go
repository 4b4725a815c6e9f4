package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
)

// LeakPerRequest is a broad cause, which its promise proves.
const LeakPerRequest = promises.LeakPerRequest

var leakPerRequest = &Rule{
	Cause:  LeakPerRequest,
	Doc:    "Something that a request takes keeps growing, or runs out.",
	Repair: "Give back what the request took on every way out, the error paths included.",
}
