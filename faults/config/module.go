package config

import (
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`GET /items?count=N` succeeds up to a limit, and is refused beyond it.",
			"The limit comes from the flag `-limit`, or else from `$PAGE_LIMIT`, or else from `settings.json` in `$TMPDIR`. An empty value stops the start.",
			"It is trusted with `$API_TOKEN` and the database's password, and many people can read its output.",
		},
		Duties: []measure.Measure{
			flagLimit.Is("it obeys the flag", "30"),
			limitInForce("", 2).Is("with no flag it obeys the variable", "20"),
			measure.Some("an empty variable stops the start", func(o *evidence.Observation) bool {
				return o.Round == 3 && o.Exit != nil && o.Exit.Code != service.ExitStopped && o.Exit.Code > 0
			}),
		},
	}
}
