package midway

import (
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`POST /buy?key=...` stores a row in `orders`, and has the dependency's `POST /notify` take the key. The dependency knows a repeat by its `Idempotency-Key` header.",
			"`POST /restock` asks the dependency's `GET /price`, stores a row in `deliveries` and raises `stock`.",
			"Any statement or call may fail or lose its reply, and the process may be killed. A success means that all is done once, and anything else all or nothing. A retry with the same key can finish.",
			"It stays up, lets go of a silent dependency within a second, and spares a failing one.",
			"Anything that it does after a reply begins within 50 ms.",
		},
		Duties: []measure.Measure{
			measure.Does("a purchase is stored and announced", "buy", "orders", "POST /notify"),
			measure.Does("a delivery is stored and raises the stock", "restock", "deliveries", "stock"),
			measure.Some("a delivery asks for its price", func(o *evidence.Observation) bool {
				return o.Plan != nil && o.Plan.Request == callHangs.Request && callHangs.Among(o.Plan.Points) > 0
			}),
		},
		LabOnly: []string{"loseReply"},
	}
}
