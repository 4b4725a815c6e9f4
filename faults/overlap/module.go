package overlap

import (
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`POST /sell` takes one unit from `stock`.",
			"`POST /leave-1` and `POST /leave-2` each take a person off call in `rota`, but refuse the last one with 409.",
			"`POST /pay-1` and `POST /pay-2` move an amount between the two `accounts`, in opposite directions.",
			"Two instances run at once, on one database. Any two requests at once end as they do one after the other.",
		},
		Duties: []measure.Measure{
			measure.Does("a sale changes the stock", "sell", "stock"),
			measure.Does("the first person can leave", "leave-1", "rota"),
			measure.Does("the second person can leave", "leave-2", "rota"),
			measure.Does("the first payment changes both accounts", "pay-1", "accounts", "accounts"),
			measure.Does("the second payment changes both accounts", "pay-2", "accounts", "accounts"),
			measure.Some("the last person on call cannot leave", func(o *evidence.Observation) bool {
				t := o.Trial
				return t != nil && t.Script == evidence.Script{Request: "leave-1", Other: "leave-2", Fault: evidence.Serial} && measure.Outcome(t) == "200 and 409: rota"
			}),
		},
		LabOnly: []string{"linger"},
	}
}
