package probe

import (
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/node"
)

// repeat completes the target's first listed request again and again, and sees what the service still holds.
//
// A service that is back at its level after each of two batches is never waited for. One
// that is not gets all of the settling time at its first growth, and again at the end.
var repeat = Probe{
	Name: evidence.Repeat, Needs: "requests", Applies: hasRequests,
	Steps: []Step{
		atRest,
		{Name: evidence.StepWarmUp, Caption: "Send the request once"},
		{Name: evidence.StepBatch, Caption: "Send it again and again"},
		{Name: evidence.StepAskAgain, Caption: "Ask again after a refusal", FollowUp: true},
		{Name: evidence.StepAskAfresh, Caption: "Ask a fresh process on the same database", FollowUp: true},
		compareStacks,
	},
	Replay: replayRepeat,
}

// repeatBatches go on while anything grows. A pool of 700 levels off before the
// last, and a file leaked by each request stays under the usual limit of 1024.
var repeatBatches = []int{100, 200, 250, 150, 150}

const (
	// firstWait bounds the first request, which may have much to load.
	firstWait = 4 * patience
	// repeatPools is the load that fills a pool as the batches do.
	repeatPools = 700
	// leastSettle is the settling time of a target that claims to need none.
	leastSettle = 500 * time.Millisecond
	// leastRepeats show a leak in one request of twenty many times over.
	leastRepeats = 300
	// perSession requests use up a pool that was full from the start, if one in twenty leaks.
	perSession = 40
	mostOwed   = 1000
	// A gain of up to smallGain is not waited for. It is too small to hide a leak in the next batch.
	smallGain = 3
	// A gain of manyProcesses ends the batches, for the machine's sake.
	manyProcesses = 256
)

type repeater struct {
	*meter
	// settle is the longest that the service may take to clean up, and wait the longest for a reply.
	settle, wait time.Duration
	// quiet is how long usage must not have fallen. It is settle until a gain has outlasted that.
	quiet time.Duration
	// warm is the sample after the first request.
	warm usage
	// served counts the requests of the batches, and calm those since usage last grew.
	served, calm int
	// answered counts the tries after the first. refusesWith500 is set if that is what a duplicate gets.
	answered       int
	refusesWith500 bool
}

func replayRepeat(h *harness.Harness) {
	// Work in the background may take as long again to end as to begin.
	settle := max(2*h.Target.Settle, leastSettle)
	r := &repeater{meter: newMeter(h, 5*settle), settle: settle, quiet: settle}
	h.Step(evidence.StepWarmUp, 0)
	first := r.send().Await(firstWait)
	if h.Keep(first); !first.Succeeded() {
		return
	}
	r.wait = max(settle, time.Second, 4*harness.Duration(first.Took()))
	r.warm = r.settled(r.rest.plus(smallGain), roundQuiet, always)
	r.keep(r.warm)
	for i := 0; i < len(repeatBatches) && h.Err() == nil; i++ {
		h.Step(evidence.StepBatch, i+1)
		served, refused := r.batch(i)
		if !refused {
			if r.measure(served, i) {
				r.lastStacks(false)
				return
			}
			continue
		}
		if served > 0 {
			r.keep(r.glance())
		}
		if !r.servesAgain(i) {
			return
		}
	}
}

// lastStacks is for a service that gives stacks only as it ends.
func (r *repeater) lastStacks(refused bool) {
	if !r.in.HasLastStacks() || r.last.processes()-r.rest.processes() > manyProcesses {
		return
	}
	compare := &comparison{meter: r.meter, served: r.served + 1, refused: refused, fillsPools: repeatPools, settle: r.settle}
	compare.send = func(count int, bound time.Duration) int {
		served, _ := r.completeMany(count, bound)
		return served
	}
	if refused {
		request := r.send()
		defer request.Await(0)
		r.Pause(2*refusedWait, request.Done())
	}
	compare.run()
}

func (r *repeater) send() *harness.Pending {
	return r.in.Send(harness.Listed(r.Target.Requests[0], uuid.NewString()))
}

// batch completes one request after another.
func (r *repeater) batch(i int) (served int, refused bool) {
	size, bound := repeatBatches[i], 2*r.settle
	switch {
	case i == 0:
	case r.calm == 0:
		// It takes many requests to tell what grew from a pool.
		size, bound = max(size, r.owed()), 5*r.settle
	default:
		size = max(r.owed(), evidence.CalmRequests)
	}
	return r.completeMany(size, bound)
}

// completeMany completes up to that many requests within the bound, and keeps only the last of each answer.
func (r *repeater) completeMany(size int, bound time.Duration) (served int, refused bool) {
	answers, began := map[string]*evidence.Observation{}, time.Now()
	for served < size && time.Since(began) < bound {
		o, failed := r.complete()
		if refused = o == nil; refused {
			break
		}
		if failed != nil {
			answers[failed.HTTP.Answer()] = failed
		}
		answers[o.HTTP.Answer()], served = o, served+1
	}
	for _, o := range answers {
		r.Keep(o)
	}
	if r.served += served; served > 0 {
		r.Record(0, evidence.Event{Action: evidence.Repeated, Count: served})
	}
	return served, refused
}

// owed is how many more requests a service must complete, time allowing, even if nothing grows.
func (r *repeater) owed() int {
	least := leastRepeats
	if o := r.last.sessions; o != nil && o.Sessions != nil {
		least = max(least, min(perSession*len(o.Sessions.List), mostOwed))
	}
	return least - r.served
}

// complete sends the request until it is served or the settling time has passed, and returns the last try of either kind.
func (r *repeater) complete() (served, failed *evidence.Observation) {
	deadline := time.Now().Add(r.settle)
	for pause := time.Duration(0); r.Err() == nil; pause = max(2*pause, firstRecheck) {
		left, o := time.Until(deadline), r.send().Await(r.wait)
		if o.HTTP.Status == http.StatusInternalServerError && r.answered == 0 {
			r.refusesWith500 = r.failsElsewhere()
		}
		if r.answered++; o.HTTP.Status == http.StatusInternalServerError && r.refusesWith500 {
			o.HTTP.Means = evidence.Failure
		}
		if o.HTTP.Served() {
			return o, failed
		}
		if failed = o; left <= 0 || o.HTTP.Outcome == evidence.GaveUp {
			break
		}
		r.Pause(min(pause, time.Until(deadline)), nil)
	}
	return nil, failed
}

// failsElsewhere reports whether a second process fails the request too. What is stored is then to blame, and nothing that the first has kept.
func (r *repeater) failsElsewhere() bool {
	if r.Target.Instances == 1 {
		return false
	}
	defer r.Step(evidence.StepBatch, 1)
	r.Step(evidence.StepStart, 0)
	other := r.Start()
	defer other.Kill()
	return other.Ask(harness.Listed(r.Target.Requests[0], uuid.NewString()), firstWait).HTTP.Status == http.StatusInternalServerError
}

// measure keeps a sample after a batch, and reports whether the batches have shown enough.
func (r *repeater) measure(served, i int) (done bool) {
	now := r.glance()
	last := i == len(repeatBatches)-1 || i > 0 && now.processes()-r.rest.processes() > manyProcesses
	if !last && !now.within(r.last.plus(smallGain)) {
		now = r.waitOut(r.last.plus(smallGain), r.quiet)
	}
	if r.calm += served; !now.within(r.last) {
		r.calm = 0
	}
	done = last || i > 0 && r.calm >= evidence.CalmRequests && r.owed() <= 0
	// New tasks in the place of old ones may be work that is slow to end.
	if done && (!now.within(r.last) || now.tasks.Without(r.last.tasks).Count() > 1) {
		now = r.outlastHeartbeats(r.warm, r.waitOut(r.warm, r.settle))
	}
	// Timers that are about to fire may be no more than the first request left, and yet be new.
	if done && r.newTimers(now) > 1 {
		r.Until(r.settle, func() bool { now = r.sample(); return r.newTimers(now) <= 1 })
	}
	r.keep(now)
	return done
}

func (r *repeater) newTimers(u usage) int {
	return u.tasks.Without(r.warm.tasks).Where(func(g *stacks.Group) bool { return g.State == node.BriefTimeout }).Count()
}

// glance takes a sample once the last request has had a moment to end.
func (r *repeater) glance() usage { return r.settled(r.last, roundQuiet, always) }

// waitOut waits until usage is back at a level or has stopped falling, and learns how late the service gives back.
func (r *repeater) waitOut(level usage, quiet time.Duration) usage {
	began := time.Now()
	now := r.settled(level, quiet, always)
	switch {
	case now.within(level):
	case time.Since(began) >= r.bound && time.Since(r.fellAt) < quiet:
		r.Missed("a sample at rest", fmt.Sprintf("the service was still giving things back after %s", r.bound))
	default:
		r.quiet = min(max(2*r.fellAt.Sub(began), roundQuiet), r.settle)
	}
	return now
}

// servesAgain tells a lasting refusal from a single request that hung. After a lasting
// one it asks a fresh process, which only what is stored could make refuse as well.
func (r *repeater) servesAgain(i int) bool {
	r.Step(evidence.StepAskAgain, i+1)
	request := r.send()
	if r.Pause(r.wait, request.Done()); !request.Ended() {
		r.Keep(r.in.Stacks())
	}
	o := request.Await(0)
	r.Keep(o)
	r.keep(r.glance())
	if o.HTTP.Served() || o.HTTP.RateLimited {
		return o.HTTP.Served()
	}
	r.lastStacks(true)
	if r.Step(evidence.StepEnd, 0); !r.in.Exited() {
		r.in.Terminate(0)
		r.in.Finish()
	}
	r.AwaitNoSessions()
	r.Step(evidence.StepStart, 0)
	r.in = r.Start()
	r.Step(evidence.StepAskAfresh, 0)
	r.Keep(r.send().Await(max(r.wait, patience)))
	return false
}
