package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
)

// LeakAfterDisconnect is a broad cause, which its promise proves.
const LeakAfterDisconnect = promises.LeakAfterDisconnect

var leakAfterDisconnect = &Rule{
	Cause:  LeakAfterDisconnect,
	Doc:    "Something that a stream takes keeps growing, or runs out.",
	Repair: "Give back what the stream took on every way out, the client's disconnect included.",
}
