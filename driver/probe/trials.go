package probe

import (
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/driver/trial"
	"github.com/diaglab/diaglab/evidence"
)

// sweep injects every fault at every point of each listed request.
var sweep = Probe{Name: evidence.Sweep, Needs: "requests", Applies: hasRequests, Gated: true, Steps: trialSteps, Replay: trial.Sweep}

// race holds each listed request before each of its points while another runs.
var race = Probe{Name: evidence.Race, Needs: "requests", Applies: hasRequests, Gated: true, Steps: trialSteps, Replay: trial.Race}

var trialSteps = []Step{
	{Name: evidence.StepClean, Caption: "Run the requests with no fault"},
	{Name: evidence.StepTrial, Caption: "Run each trial from the starting state"},
	{Name: evidence.StepFresh, Caption: "Run trials again on a fresh process and database", FollowUp: true},
}

func hasRequests(t *target.Target) bool { return len(t.Requests) > 0 }
