package probe

import (
	"strings"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// AllThreeSettings gives the limit in every place.
var AllThreeSettings = evidence.Settings{File: "10", Environment: "20", Flag: "30"}

// WithSettings starts an instance with the limit given as the settings say.
func WithSettings(limit *target.Limit, settings evidence.Settings) harness.Options {
	options := harness.Options{
		Files:     map[string]string{limit.File: strings.ReplaceAll(limit.Content, "${LIMIT}", settings.File)},
		Env:       []string{limit.Variable + "=" + settings.Environment},
		MayRefuse: settings.Environment == "",
	}
	if settings.Flag != "" {
		options.Args = []string{limit.Flag + "=" + settings.Flag}
	}
	return options
}

// config gives one limit in several places, and measures which is in force.
var config = Probe{
	Name: evidence.Config, Needs: "the lab's own service", Applies: func(t *target.Target) bool { return t.Limit != nil },
	Steps:  []Step{{Name: evidence.StepSettings, Caption: "Start with the limit set in several places"}},
	Replay: replayConfig,
}

func replayConfig(h *harness.Harness) {
	limit := h.Target.Limit
	for i, settings := range []evidence.Settings{
		AllThreeSettings,
		{File: "10", Environment: "20"},
		{File: "10"},
	} {
		h.Step(evidence.StepSettings, i+1)
		h.Given(settings)
		in := h.Launch(WithSettings(limit, settings))
		if in.Exited() {
			in.Finish()
			continue
		}
		in.AwaitServing()
		// Each candidate and the size just past it.
		for _, size := range []int{10, 11, 20, 21, 30, 31} {
			in.Ask(harness.Request{Role: evidence.RoleLimit, Request: limit.Request, Size: size}, patience)
		}
	}
}
