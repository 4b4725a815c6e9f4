package evidence

// Step is the part of a probe in which an observation was made.
type Step string

// The steps. Every probe has StepStart and StepEnd.
const (
	StepStart Step = "start"
	StepRest  Step = "rest"
	StepEnd   Step = "end"

	StepSlow  Step = "slow"
	StepAfter Step = "after"

	StepHeld    Step = "held"
	StepRepeat  Step = "repeat"
	StepRace    Step = "race"
	StepChanged Step = "changed"

	StepRound Step = "round"

	StepWork    Step = "work"
	StepSignal  Step = "signal"
	StepStopped Step = "stopped"
	StepControl Step = "control"

	StepArrive Step = "arrive"
	StepRetire Step = "retire"
	StepOutage Step = "outage"

	StepSettings Step = "settings"

	StepSnapshot Step = "snapshot"
)

// PoolRounds is how many rounds of growth no pool of ordinary size explains.
const PoolRounds = 24

// Caption says in a few words what the driver did in the step.
func (s Step) Caption() string {
	if caption, ok := captions[s]; ok {
		return caption
	}
	return string(s)
}

var captions = map[Step]string{
	StepStart:    "Start the service",
	StepRest:     "At rest",
	StepEnd:      "Stop the service",
	StepSlow:     "Send the slow requests, then health",
	StepAfter:    "Ask for health again",
	StepHeld:     "Hold writes, send key 1 twice, release",
	StepRepeat:   "Send key 2 twice, one after the other",
	StepRace:     "Send key 3 to two instances at once",
	StepChanged:  "Send key 2 with another body",
	StepRound:    "Open a stream, read from it, hang up",
	StepWork:     "Hold writes and start some work",
	StepSignal:   "Send SIGTERM, offer job two, release",
	StepStopped:  "After the stop",
	StepControl:  "The same work again, with no signal",
	StepArrive:   "Start a new instance under traffic",
	StepRetire:   "Retire the old instance",
	StepOutage:   "Fail the optional dependency",
	StepSettings: "Start with the limit set in several places",
	StepSnapshot: "Snapshot",
}
