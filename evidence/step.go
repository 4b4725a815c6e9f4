package evidence

// Step is the part of a probe in which an observation was made. The probes say what each is for.
type Step string

// The steps. Every probe has StepStart and StepEnd.
const (
	StepStart Step = "start"
	StepRest  Step = "rest"
	StepEnd   Step = "end"

	StepSlow      Step = "slow"
	StepSlowAgain Step = "slow-again"
	StepAfter     Step = "after"
	StepUnloaded  Step = "unloaded"

	StepHeld        Step = "held"
	StepFinish      Step = "finish"
	StepOnce        Step = "once"
	StepRepeat      Step = "repeat"
	StepRepeatAgain Step = "repeat-again"
	StepRace        Step = "race"
	StepOtherKey    Step = "other-key"
	StepChanged     Step = "changed"

	StepCompare Step = "compare"
	StepLocate  Step = "locate"

	StepRound Step = "round"
	StepMore  Step = "more"

	StepWarmUp    Step = "warm-up"
	StepBatch     Step = "batch"
	StepAskAgain  Step = "ask-again"
	StepAskAfresh Step = "ask-afresh"

	StepWork        Step = "work"
	StepSignal      Step = "signal"
	StepStopped     Step = "stopped"
	StepLateSignal  Step = "late-signal"
	StepLateStopped Step = "late-stopped"
	StepRestart     Step = "restart"
	StepControl     Step = "control"

	StepBaseline Step = "baseline"
	StepArrive   Step = "arrive"
	StepRetire   Step = "retire"
	StepOutage   Step = "outage"

	StepSettings Step = "settings"

	StepClean Step = "clean"
	StepTrial Step = "trial"
	StepFresh Step = "fresh"

	StepSnapshot Step = "snapshot"
)

// CalmRequests is how many repeats must pass with nothing gained before growth is taken to have ended.
const CalmRequests = 60

// The keys of the retry probe. The stop probe's jobs have keys 1 and 2.
const (
	KeyHeld = iota + 1
	KeyRepeated
	KeyRaced
	KeyOther
)
