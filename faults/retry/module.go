package retry

import (
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`POST /orders` with `{\"key\": \"...\", \"qty\": 1}` stores a row in `orders`, and sends the key to the dependency's `POST /notify`.",
			"However often an order is sent with one key, it leaves one row and one notification. A repeat gets the first reply's body.",
			"Another order under a used key is refused with a 4xx.",
			"Two instances run at once, on one database. A client may retry while its first attempt still waits for the database.",
		},
		Duties: []measure.Measure{
			measure.Some("an order is stored", func(o *evidence.Observation) bool { return o.Rows != nil && o.Rows.Count > 0 }),
			measure.Some("the dependency is notified", func(o *evidence.Observation) bool { return o.Call != nil && o.Call.Effect && o.Call.Key > 0 }),
			measure.Holds("a repeat gets the first reply", func(all evidence.Observations) bool {
				first := all.In(evidence.StepOnce).Requests(evidence.RoleWrite).Succeeded().Last()
				again := all.In(evidence.StepRepeat).Requests(evidence.RoleWrite).Succeeded().Last()
				return first != nil && again != nil && first.HTTP.Digest == again.HTTP.Digest
			}),
		},
		Rename: map[string]string{"insertEveryTime": "create", "plainInsert": "insertOrder", "dedupInsert": "insertOrder"},
	}
}
