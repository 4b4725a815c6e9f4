package probe

import (
	"strings"

	"github.com/diaglab/diaglab/driver/rig"
	"github.com/diaglab/diaglab/evidence"
)

// config gives one limit in several places, and measures which is in force.
func config(r *rig.Rig) {
	limit := r.Target.Limit
	for i, settings := range []evidence.Settings{
		{File: "10", Environment: "20", Flag: "30"},
		{File: "10", Environment: "20"},
		{File: "10"},
	} {
		r.Step(evidence.StepSettings, i+1)
		options := rig.Options{
			Files:     map[string]string{limit.File: strings.ReplaceAll(limit.Content, "${LIMIT}", settings.File)},
			Env:       []string{limit.Variable + "=" + settings.Environment},
			MayRefuse: settings.Environment == "",
		}
		if settings.Flag != "" {
			options.Args = []string{limit.Flag + "=" + settings.Flag}
		}
		r.Given(settings)
		in := r.Launch(options)
		if in.Exited() {
			in.Finish()
			continue
		}
		in.AwaitServing()
		// Each candidate and the size just past it.
		for _, size := range []int{10, 11, 20, 21, 30, 31} {
			in.Ask(rig.Request{Role: evidence.RoleLimit, Request: limit.Request, Size: size}, patience)
		}
	}
}
