package evidence

// format1Steps names the steps that format 1 told apart only by their round.
var format1Steps = map[stepRound]stepRound{
	{StepSlow, 2}:    {StepSlowAgain, 1},
	{StepRepeat, 1}:  {StepOnce, 0},
	{StepRepeat, 2}:  {StepRepeat, 0},
	{StepSignal, 2}:  {StepLateSignal, 0},
	{StepStopped, 2}: {StepLateStopped, 0},
}

type stepRound struct {
	step  Step
	round int
}

// migrate brings the observations of a bundle that was just read up to Format.
func (b *Bundle) migrate() {
	for _, o := range b.Observations {
		if now, renamed := format1Steps[stepRound{o.Step, o.Round}]; renamed && b.Format == 1 {
			o.Step, o.Round = now.step, now.round
		}
	}
	b.Format = Format
}
