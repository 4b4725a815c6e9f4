package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// ServiceCrashed is a broad cause, which its promise proves.
const ServiceCrashed = promises.ServiceCrashed

var serviceCrashed = &Rule{
	Cause:  ServiceCrashed,
	Doc:    "The service exits, or leaves its port, without being asked to.",
	Repair: "Read the end of its output, and handle that error without ending the process or its listener.",
	Absent: absentInTrials(evidence.Sweep, "it outlived every failure", failedAt(false)),
}
