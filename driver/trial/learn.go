package trial

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/undo"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

var (
	// keyHeader matches a header that names a write even if its value is the same in every run.
	keyHeader    = lazy.Regexp(`(?i)idempot|dedup|request-?id|reference`)
	mayWrite     = lazy.Regexp(`(?i)^(insert|update|delete|merge)\b`)
	definesTable = lazy.Regexp(`(?i)\b(create|alter) (unlogged )?table\b`)
)

// maxWrites leaves room in a state for two requests, each done twice.
const maxWrites = undo.MaxWrites / 4

const coldTries = 3

func always(evidence.State) bool { return true }

// learn finds out what the service does at rest, and what each request does.
func (r *replica) learn() {
	r.Step(evidence.StepClean, 0)
	warm, seen := map[*request]evidence.State{}, map[*request][]gate.Point{}
	for _, q := range r.requests {
		warm[q] = r.warmUp(q)
		seen[q] = r.Gate.Points()
		r.learnHeaders()
		r.cleanUp()
	}
	var late []gate.Point
	var noise evidence.State
	if r.bet == nil {
		late, noise = r.rest()
	} else if r.bet.until = time.Now().Add(r.restTime()); !r.stands(false) {
		return
	}
	if len(noise) > 0 && !r.startsBusy {
		// Work that was still to do at the start would be done again after every reset.
		r.awaitNoWrites()
		r.DB.Adopt()
		r.restart(true)
		r.startsBusy, r.period = true, 0
		clear(r.background)
		r.learn()
		return
	}
	r.setAside(noise)
	r.forget()
	r.learnBookkeeping(warm, r.askForNothing())

	// Waiting for work that comes long after a reply is dear, so it is done only where something points to that.
	requests, slow := r.fit(), slices.ContainsFunc(late, r.isUnexplained)
	for {
		var runs evidence.Observations
		unexplained := false
		for _, q := range requests {
			feedsPoller := slices.ContainsFunc(seen[q], func(p gate.Point) bool { return slices.ContainsFunc(p.Writes, r.polls) })
			for aside := -1; aside != len(r.bookkeeping); {
				aside = len(r.bookkeeping)
				if first, second := r.firstRun(q, warm[q], slow || feedsPoller), r.secondRun(q); aside == len(r.bookkeeping) {
					runs = append(runs, first, second)
				}
			}
		}
		for _, q := range requests {
			// The late work of one request may have come during the warm-up of the next.
			unexplained = unexplained || !q.fit() || slices.ContainsFunc(seen[q], func(p gate.Point) bool { return (p.Call || mayWrite().MatchString(p.Text)) && r.isUnexplained(p) })
		}
		if r.bet != nil && unexplained {
			r.bet.lost = true
		}
		if slow || !unexplained || !r.stands(false) {
			r.keep(runs...)
			break
		}
		slow, r.volatile = true, evidence.Volatile{}
		r.Pause(r.Target.Settle, nil)
		r.forget()
	}
	r.choosePlaces()
	r.learning = false
	r.knowledge.volatile, r.locks = maps.Clone(r.volatile), r.DB.AdvisoryLocks()
}

// warmUp has each instance prepare its statements and fill its caches.
func (r *replica) warmUp(q *request) (state evidence.State) {
	p, state := r.warm(q, 0)
	if tables := r.changedTables(); tables != nil {
		r.DB.Adopt()
		q.Unfit = "makes or alters the table " + tables[0] + ", which cannot be undone; have before send a request like it, with other values"
	}
	if r.bet != nil {
		r.bet.known[q] = map[string]bool{}
		for _, p := range r.Gate.Points() {
			r.bet.known[q][p.Key] = true
		}
	}
	reply := p.Await(0)
	q.Reply, r.cold = *reply.HTTP, max(r.cold, harness.Duration(reply.Took()))
	if refused := r.Target.Search.Refused; !q.Reply.OK() && refused != nil && r.Err() == nil {
		refused(q.Name, strings.TrimSuffix(q.Reply.Answer()+": "+p.Excerpt(), ": "))
		if q.Reply.Status >= http.StatusInternalServerError {
			r.instances[0].WarnWithOutput(fmt.Sprintf("%s got %d on a clean run", q.Name, q.Reply.Status))
		}
	}
	if _, whole := r.state(); !whole || writesIn(state) > maxWrites {
		q.Unfit = fmt.Sprintf("writes rows more than %d times", maxWrites)
	}
	for side := 1; side < len(r.instances); side++ {
		r.forget()
		r.warm(q, side)
	}
	return state
}

// warm allows for a cold service that runs into its own timeouts.
func (r *replica) warm(q *request, side int) (p *harness.Pending, state evidence.State) {
	r.watch(nil)
	for try := 1; ; try++ {
		p = r.ask(q, r.newKey(), side, r.Target.StartTimeout)
		if state = r.settle(wait{expected: always, bound: blink}); p.Status() < http.StatusInternalServerError || try == coldTries {
			return p, state
		}
		r.cleanUp()
	}
}

// changedTables names those that the latest run has made or altered.
func (r *replica) changedTables() []string {
	if !slices.ContainsFunc(r.Gate.Points(), func(p gate.Point) bool { return definesTable().MatchString(p.Text) }) {
		return nil
	}
	return r.DB.WatchNewTables()
}

// cleanUp puts back the starting state after a run that may have left the service in any condition.
func (r *replica) cleanUp() {
	if busy, open := r.sessions(); busy || r.crashed() || open && slices.ContainsFunc(r.Gate.Sessions(), func(s gate.Session) bool { return s.Uncommitted }) {
		r.restart(true)
	} else {
		r.forget()
	}
}

// learnHeaders notes those that the calls of two runs have in common.
func (r *replica) learnHeaders() {
	effects := r.Stub.Effects()
	for _, effect := range effects {
		for name, value := range effect.Headers {
			r.constant[name] = r.constant[name] || r.headers[effect.Route+name] == value && !keyHeader().MatchString(name)
		}
	}
	for _, effect := range effects {
		for name, value := range effect.Headers {
			r.headers[effect.Route+name] = value
		}
	}
}
