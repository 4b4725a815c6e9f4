package rollout

import (
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
)

func module() fault.Module {
	return fault.Module{
		Must: []string{
			"`GET /catalog` answers with the number of entries in the database, which take `$HOLD` to load, and says whether the dependency gave prices. It succeeds without them.",
			"No request fails while one instance replaces another.",
			"The platform sends traffic once `GET /readyz` succeeds, and restarts an instance whose `GET /healthz` fails.",
			"Its routing takes 200 ms to learn of any change. After SIGTERM an instance has 750 ms more than `$HOLD` to exit.",
		},
		Duties: []measure.Measure{
			serves("the catalogue is served with prices", `{"entries":20,"priced":true}`),
			serves("the catalogue is served without the dependency", `{"entries":20,"priced":false}`),
		},
	}
}

func serves(name, body string) measure.Measure {
	return measure.Some(name, func(o *evidence.Observation) bool {
		return o.Succeeded() && o.HTTP.Role == evidence.RoleTraffic && strings.TrimSpace(o.HTTP.Body) == body
	})
}
