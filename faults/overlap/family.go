// Package overlap is family H: it only goes wrong when two people do it at once.
package overlap

import (
	"embed"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

//go:embed *.go
var source embed.FS

// Family is the faults that need two requests at once.
var Family = &fault.Family{
	Letter:     "H",
	Probe:      evidence.Race,
	Symptom:    "it only goes wrong when two people do it at once",
	HoldByHand: 500 * time.Millisecond,
	Source:     source,
	Module:     module,
	Faults:     []*fault.Fault{lostUpdate, writeSkew, deadlock},
	Declare: func(t *target.Target, spec service.Spec) {
		fault.ListRequests(t, spec, schema, "sell", "leave-1", "leave-2", "pay-1", "pay-2")
	},
	ByHand: func(n disguise.Names) []fault.Command {
		together := func(shows, start, first, second, table string) fault.Command {
			line := fault.SQL("update "+table+" set "+start) + "; (" + fault.Post(first) + " & " + fault.Post(second) + "; wait); " + fault.Rows(table).Line
			return fault.Command{Shows: shows, Line: n.Rename(line)}
		}
		return []fault.Command{
			together("two requests that each take 1 from 100", "units = 100", "sell", "sell", "stock"),
			together("two requests that each clear a flag, of which one must stay set", "on_call = true", "leave-1", "leave-2", "rota"),
			together("10 goes from row 1 to row 2, and 20 the other way", "balance = 100", "pay-1", "pay-2", "accounts"),
		}
	},
}

var (
	saleInBetween    = measure.Telltale{Request: "sell", Other: "sell", Fault: evidence.Hold, Point: "update"}
	bothCheckFirst   = measure.Telltale{Request: "leave-1", Other: "leave-2", Fault: evidence.BothRead}
	paymentInBetween = measure.Telltale{Request: "pay-1", Other: "pay-2", Fault: evidence.Hold, Point: "update"}
)
