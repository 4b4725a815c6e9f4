// Package midway is family G: something failed in the middle of a request.
package midway

import (
	"embed"
	"strings"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

//go:embed *.go
var source embed.FS

// Family is the faults on the paths that only a failure takes.
var Family = &fault.Family{
	Letter:  "G",
	Probe:   evidence.Sweep,
	Symptom: "something failed in the middle of a request",
	Source:  source,
	Module:  module,
	Faults:  []*fault.Fault{partial, droppedCommit, ambiguous, lostEffect, stuckClaim, endlessCall, storm, crash},
	Declare: func(t *target.Target, spec service.Spec) {
		fault.ListRequests(t, spec, schema, "buy?key=${KEY}", "restock")
	},
	ByHand: byHand,
}

var (
	secondWriteFails = measure.Telltale{Request: "restock", Fault: evidence.Fails, Point: "update"}
	commitFails      = measure.Telltale{Request: "restock", Fault: evidence.Fails, Point: "commit"}
	commitReplyLost  = measure.Telltale{Request: "restock", Fault: evidence.ReplyLost, Point: "commit"}
	callFails        = measure.Telltale{Request: "buy", Fault: evidence.Fails, Point: "POST"}
	insertFails      = measure.Telltale{Request: "buy", Fault: evidence.Fails, Point: "insert"}
	callHangs        = measure.Telltale{Request: "restock", Fault: evidence.Hangs, Point: "GET"}
	callsKeepFailing = measure.Telltale{Request: "restock", Fault: evidence.StaysDown, Point: "GET"}
)

const wholePurchase = "POST /notify, orders, request_keys"

var (
	calls   = fault.Command{Shows: "the calls that the dependency has had", Line: `curl -s "$UPSTREAM/-/tally"`}
	process = fault.Command{Shows: "the process, if it is still there", Line: `ps -o pid,etime -p $PID`}
)

// byHand has each command mend what it broke. The one that may end the process comes last.
func byHand(n disguise.Names) []fault.Command {
	steps := func(shows string, lines ...string) fault.Command {
		return fault.Command{Shows: shows, Line: n.Rename(strings.Join(lines, "; "))}
	}
	stub := func(order string) string { return `curl -s -X POST "$UPSTREAM/-/` + order + `"` }
	refusing := func(table, request string) string {
		return fault.SQL("alter table "+table+" add constraint refuse check (false) not valid") + "; " + fault.Post(request) + "; " +
			fault.SQL("alter table "+table+" drop constraint refuse")
	}
	restock, stocked := fault.Post("restock"), fault.SQL("select (select count(*) from deliveries) as deliveries, units from stock")
	return []fault.Command{
		steps("a commit fails",
			fault.SQL("create function refuse() returns trigger language plpgsql as 'begin assert false; end'; "+
				"create constraint trigger refuse after insert on deliveries initially deferred for each row execute function refuse()"),
			restock, fault.SQL("set client_min_messages = error; drop function refuse cascade"), stocked),
		steps("a commit's reply is lost", fault.Post("-/lose"), restock, stocked),
		steps("a write fails, and the client retries with its key", refusing("orders", "buy?key=k1"), fault.Post("buy?key=k1"), fault.Rows("orders").Line),
		steps("the dependency is down during a write, and comes back",
			"sleep 1", stub("fail"), fault.Post("buy?key=k2"), stub("mend"), "sleep 2", calls.Line),
		steps("the dependency stays down for one request", stub("fail"), leaving, stub("mend")),
		steps("the dependency is silent, and the client leaves: the calls still open",
			stub("hang"), leaving, `curl -s "$PPROF/goroutine?debug=2" | grep -c 'persistConn).roundTrip'`, stub("mend")),
		steps("the second of two writes fails", stocked, refusing("stock", "restock"), stocked, process.Line),
	}
}

// leaving is a client that waits for a second.
const leaving = `curl -s -m 1 -w '%{http_code}\n' -X POST "$URL/restock"`
