package rules

import "github.com/diaglab/diaglab/classify/promises"

// NotSerializable is a broad cause, which its promise proves.
const NotSerializable = promises.NotSerializable

var notSerializable = &Rule{
	Cause:  NotSerializable,
	Doc:    "Two requests at once leave what no order of them would.",
	Repair: "Read and write in one transaction, and lock what is read or run it as SERIALIZABLE with a retry.",
}
