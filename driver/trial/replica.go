// Package trial runs the trials of the probes sweep and race. It learns each request's points from clean
// runs, searches in place with the database put back between trials, and runs what is suspect again on a fresh copy.
package trial

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
)

// A replica is one copy of the service, with its own database. Use it from one goroutine.
type replica struct {
	*harness.Harness
	*knowledge
	number int
	// instances has one, or two for a race on a service that can run twice.
	instances []*harness.Instance
	// strangers are the instances that are not yet known to accept the first one's credentials.
	strangers map[*harness.Instance]bool
	// indirect has the names of the database's views and functions.
	indirect []string
	// once is what a clean run of each request leaves here.
	once map[*request]evidence.State
	// volatile grows as this copy's runs show more.
	volatile evidence.Volatile
	// waitsElsewhere has the requests that have been seen to wait for another outside the database.
	waitsElsewhere map[*request]bool
	// locks counts the advisory locks that it holds at rest.
	locks int

	// bet is nil unless one is open or lost.
	bet *bet

	// keys are the values of ${KEY} since the last reset, and spent those before it.
	keys  []string
	spent map[string]bool
	// used is set once it has run anything. A patient one waits for as long as a verdict needs.
	used, patient bool
}

func newReplica(h *harness.Harness, k *knowledge, number, instances int) *replica {
	r := &replica{
		Harness: h, number: number,
		spent: map[string]bool{}, strangers: map[*harness.Instance]bool{}, waitsElsewhere: map[*request]bool{},
	}
	r.take(k)
	r.instances = []*harness.Instance{r.launch()}
	r.instances[0].AwaitServing()
	for len(r.instances) < instances {
		r.instances = append(r.instances, r.another())
	}
	if k.startsBusy || len(k.background) > 0 && len(h.Target.Before) > 0 {
		r.awaitIdleRounds()
	}
	r.indirect = h.DB.MarkStart()
	h.Stub.ForgetEffects()
	r.locks = h.DB.AdvisoryLocks()
	return r
}

// take has the copy go by some knowledge, and forget what it has found itself.
func (r *replica) take(k *knowledge) {
	r.knowledge, r.once, r.volatile = k, map[*request]evidence.State{}, maps.Clone(k.volatile)
}

// launch leaves the instance unwatched, since a crash ends only its trial.
func (r *replica) launch() *harness.Instance { return r.Launch(harness.Options{Unwatched: true}) }

// another starts an instance without signing in, which would change the starting state.
func (r *replica) another() *harness.Instance {
	in := r.launch()
	in.ShareSignIn(r.instances[0])
	if in.AwaitReady(); r.forgetsSignIn.Load() {
		in.SignInAgain()
	} else {
		r.strangers[in] = true
	}
	return in
}

// restart replaces the instances, and reports how one had ended if it had done so unasked.
// With reset set, the database is put back before the new ones can read it.
func (r *replica) restart(reset bool) (unasked *evidence.Exit) {
	if r.bet != nil {
		r.bet.lost = true // Timers end with their process.
	}
	for _, in := range r.instances {
		unasked = cmp.Or(in.Kill(), unasked)
	}
	if reset {
		r.forget()
	}
	for i := range r.instances {
		r.instances[i] = r.another()
	}
	return unasked
}

// renew restarts a service that a trial has left unfit, and warms it up with a request.
func (r *replica) renew(q *request) (unasked *evidence.Exit) {
	if unasked = r.restart(true); !q.remembered {
		r.rehearse(q)
	}
	return unasked
}

// rehearse sends a request to each instance, and keeps no record of that.
func (r *replica) rehearse(q *request) {
	for side := range r.instances {
		r.ask(q, r.newKey(), side, r.Target.StartTimeout)
		r.settle(r.likeOnce(q))
		r.forget()
	}
}

// reset puts back the starting state after a run of some requests.
func (r *replica) reset(ran ...*request) {
	if slices.ContainsFunc(ran, func(q *request) bool { return q.remembered }) {
		r.restart(true)
	} else {
		r.forget()
	}
}

func (r *replica) forget() {
	r.watch(nil)
	r.DB.Reset()
	r.Stub.ForgetEffects()
	for _, key := range r.keys {
		r.spent[key] = true
	}
	r.keys, r.used = nil, true
}

func (r *replica) crashed() bool { return slices.ContainsFunc(r.instances, (*harness.Instance).Exited) }

func (r *replica) newKey() string {
	r.keys = append(r.keys, uuid.NewString())
	return r.keys[len(r.keys)-1]
}

// send gives a request to the first or the second instance.
func (r *replica) send(q *request, key string, side int) *harness.Pending {
	if r.bet != nil {
		r.bet.sent = append(r.bet.sent, q)
	}
	return r.instance(side).Send(harness.Listed(q.Named, key))
}

func (r *replica) instance(side int) *harness.Instance { return r.instances[side%len(r.instances)] }

// ask waits for the reply. An instance that does not know the session has the client sign in again.
func (r *replica) ask(q *request, key string, side int, bound time.Duration) *harness.Pending {
	in, p := r.instance(side), r.send(q, key, side)
	if status := p.Await(bound).HTTP.Status; r.strangers[in] && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		in.SignInAgain()
		if p = r.send(q, key, side); p.Await(bound).Succeeded() {
			r.forgetsSignIn.Store(true)
		}
	}
	delete(r.strangers, in)
	return p
}

// state reads the rows and the effects.
func (r *replica) state() (state evidence.State, whole bool) {
	state, whole = r.DB.State(r.keys, r.ignores)
	for i, c := range state {
		state[i].Polled = r.polls(c.Table)
	}
	seen := map[[3]string]bool{}
	for _, effect := range r.Stub.Effects() {
		// A call that names an earlier trial's key is late work of that trial.
		counts := !r.ignores(effect.Route, "") && !slices.ContainsFunc(effect.UUIDs, func(id string) bool { return r.spent[id] })
		for name, value := range effect.Headers {
			if header := [3]string{effect.Route, name, value}; !r.constant[name] {
				counts, seen[header] = counts && !seen[header], true
			}
		}
		if counts {
			state = append(state, evidence.Change{Table: effect.Route, Operation: evidence.Called, Size: effect.Size})
		}
	}
	return state, whole
}

// begin starts the record of a trial.
func (r *replica) begin(script evidence.Script) (*evidence.Observation, *evidence.Trial) {
	switch {
	case script.IsReference():
		r.Step(evidence.StepClean, 0)
	case r.patient:
		r.Step(evidence.StepFresh, 0)
	default:
		r.Step(evidence.StepTrial, 0)
	}
	o := r.Begin()
	o.Trial = &evidence.Trial{Script: script, Copy: r.number, Fresh: !r.used && !script.IsReference()}
	return o, o.Trial
}
