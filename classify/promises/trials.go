package promises

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms that only trials show.
const (
	StoredTwice   Symptom = "one attempt is stored twice"
	NeverRecovers Symptom = "later requests fail"
	NeverLetsGo   Symptom = "it waits for good"
	Hammers       Symptom = "it calls a failing dependency in a tight loop"
	NoSerialOrder Symptom = "no order of two requests ends so"
	Deadlocked    Symptom = "a deadlock reaches a client"
)

// stormCalls is more than any library's budget of tries.
const stormCalls = 16

// Flaw is one trial's breach of one promise, with its broad cause.
type Flaw struct {
	*facts.Outcome
	Promise string
	Symptom Symptom
	Cause   diagnosis.Cause
	// Says what is wrong with the outcome.
	Says string
	// Differences names the tables, columns and calls in which the state is wrong.
	Differences []string
	// Rival is the nearest look-alike that the trial rules out.
	Rival diagnosis.Rival
	// Blamed and At, if set, say which request of a pair is at fault, and at which point.
	Blamed string
	At     *evidence.Point
}

type flaws struct {
	*facts.Outcome
	found []*Flaw
}

func (f *flaws) add(promise string, symptom Symptom, cause diagnosis.Cause, format string, args ...any) *Flaw {
	f.found = append(f.found, &Flaw{Outcome: f.Outcome, Promise: promise, Symptom: symptom, Cause: cause, Says: fmt.Sprintf(format, args...)})
	return f.found[len(f.found)-1]
}

func (f *Flaw) not(rival diagnosis.Cause, because string) *Flaw {
	f.Rival = diagnosis.Rival{Cause: rival, Because: because}
	return f
}

// Flaws tests the promises on one trial that has its references.
func Flaws(o *facts.Outcome) []*Flaw {
	f := &flaws{Outcome: o}
	switch silent := slices.ContainsFunc(o.Replies, func(e evidence.Exchange) bool { return e.Outcome == evidence.GaveUp && e.Status == 0 }); {
	case o.Exit != nil:
		f.add(stillUp, WentDown, ServiceCrashed, "Nothing had asked it to stop.").not(NoDeadline, "the process is gone, not waiting")
	case o.Overlap != nil:
		f.race(silent)
	case o.Fault == evidence.Hangs && o.Outage != nil && !o.Outage.GaveUp:
		f.add(letsGo, NeverLetsGo, NoDeadline, "Its client had left, and upstream.deadline is %s.", o.Outage.Deadline).not(RetryStorm, "it made one call, and waited")
	case silent:
		f.add(letsGo, NeverLetsGo, NoDeadline, "The request was never answered.").not(ServiceCrashed, "the process is still there")
	default:
		f.sweep()
	}
	return f.found
}

func (f *flaws) sweep() {
	// A poller that tries once in each of its rounds is no tight loop, however quick those are.
	if o := f.Outage; o != nil && o.Calls >= stormCalls*max(o.Planned, 1) && o.Pause < evidence.Backoff && (o.Polling == 0 || o.Pause < o.Polling/2) {
		f.add(letsGo, Hammers, RetryStorm, "It has neither a budget of tries nor a pause between them.").not(NoDeadline, "each call was answered, and ended")
	}
	// A breaker that a failed call has opened may rightly turn requests away, which leaves the state after a retry unknown.
	at, next := f.StruckPoint(), f.Next
	breaker := f.Fault == evidence.StaysDown || at != nil && at.Call && next != nil && next.Last.Status >= 500 && next.Count > 2
	if f.Fault != evidence.Restart && (!breaker || f.Retry == nil || f.Failure.Done) {
		if flaw := f.state(); flaw != nil {
			flaw.Differences = facts.Differences(f.Failure.Last, f.Failure.Once)
		}
	}
	switch {
	case len(f.Open) > 0 || f.Locks > 0 || f.Abandoned > 0:
		f.add(givesAllBack, KeptTransactions, LeakPerRequest, "The request is over, and the database still holds that for it.").not(NoDeadline, "the request itself ended")
	case next == nil || next.Last.Accepted() || next.Last.Status == 429 || breaker:
	default:
		f.add(givesAllBack, NeverRecovers, LeakPerRequest, "It does not recover, although the rows were put back.").not(ServiceCrashed, "the process is still there")
	}
}

// state judges the rows and the effects: a success means once, and anything else none or once.
func (f *flaws) state() *Flaw {
	v := f.Failure
	missing, extra := v.Once.Without(v.Last), v.Last.Without(v.Once)
	rowsWhole := len(missing.Rows())+len(extra.Rows()) == 0
	refused := f.Retry != nil && !v.Done && f.Retry.Last.Status != 429
	clean := fmt.Sprintf("A clean run leaves %s.", f.References[0].Trial.State)
	if len(extra) > 0 && missing.Shape() == extra.Shape() {
		clean = "A clean run leaves other values."
	}
	switch {
	case len(missing)+len(extra) == 0 && (!refused || f.Retry.Last.TurnedDown() && len(v.Once) > 0), len(v.Last) == 0 && !v.Done && !refused, f.MayShowError():
		return nil
	case rowsWhole && len(extra) > 0:
		return f.add(isOnce, EffectRepeated, DuplicateWrite, "%s", clean).not(PartialWrite, "every row is there, once")
	case refused && (len(v.Last.Rows()) == 0 || len(missing)+len(extra) == 0):
		return f.add(canRetry, RetryFails, RetryRefused, "The fault is over, and the client still cannot finish.").not(PartialWrite, "no part of the work is stored without the rest")
	case v.Repeated && (len(extra.Rows()) > 0 || len(missing.Of(evidence.Changed)) > 0):
		return f.add(isOnce, StoredTwice, DuplicateWrite, "%s", clean).not(PartialWrite, "the write was committed twice")
	case f.Retry != nil && !rowsWhole && v.First.Rows().Same(v.Once.Rows()):
		return f.add(isOnce, RetryStored, DuplicateWrite, "%s", clean).not(PartialWrite, "the first attempt had stored everything")
	case v.Done && len(v.Last.Rows()) == 0 && !rowsWhole:
		return f.add(isDone, WriteLost, AcknowledgedWriteLost, "%s", clean).not(PartialWrite, "it claimed success, and none of the rows is there")
	case rowsWhole:
		return f.add(isDone, EffectMissing, EffectLost, "%s", clean).not(AcknowledgedWriteLost, "every row is there")
	case v.Acknowledged && f.StruckPoint() != nil && f.StruckPoint().Call:
		return f.add(isWhole, PartStored, PartialWrite, "%s", clean).not(AcknowledgedWriteLost, "no statement failed; it went on without the call")
	case v.Acknowledged && len(missing.Rows()) > 0:
		return f.add(isDone, WriteLost, AcknowledgedWriteLost, "%s", clean).not(PartialWrite, "it claimed success")
	}
	return f.add(isWhole, PartStored, PartialWrite, "%s", clean).not(AcknowledgedWriteLost, "the attempt that was cut short did not claim success")
}

func (f *flaws) race(silent bool) {
	failed := slices.ContainsFunc(f.Replies, func(e evidence.Exchange) bool { return e.Status >= 500 || e.Means == evidence.Failure })
	switch v := f.Overlap; {
	case silent:
		f.add(isSerial, NeverLetsGo, NotSerializable, "A request was never answered, although either order answers both.").not(ServiceCrashed, "the process is still there")
	case failed && slices.ContainsFunc(f.Points, func(p evidence.Point) bool { return p.Error == evidence.Deadlock }):
		f.add(isSerial, Deadlocked, NotSerializable, "Neither order fails so.").not(ServiceCrashed, "the process is still there")
	case !v.Explained:
		flaw := f.add(isSerial, NoSerialOrder, NotSerializable, "%s", f.unlikeAnOrder())
		flaw.not(PartialWrite, "nothing failed; only the order was forced").Differences = facts.Differences(v.State, v.Nearest().State)
		flaw.At = f.firstWriteAfterHold()
	}
}

// firstWriteAfterHold is where the held request acts on what it had read before. It is nil if that wrote no more.
func (f *flaws) firstWriteAfterHold() *evidence.Point {
	held := false
	for i, p := range f.Points {
		if held = held || p.Struck && !p.Second; held && !p.Second && slices.ContainsFunc(p.Writes, f.Overlap.State.Touches) {
			return &f.Points[i]
		}
	}
	return nil
}

// unlikeAnOrder says how a race's ending differs from that of the nearest order.
func (f *flaws) unlikeAnOrder() string {
	v, nearest := f.Overlap, f.Overlap.Nearest()
	var says []string
	for _, o := range f.References {
		if t := o.Trial; v.Succeeded != nearest.Succeeded {
			says = append(says, fmt.Sprintf("In turn, %s gets %s and %s gets %s.", t.Request, t.Replies[0].Told(), t.SecondName(), t.Replies[1].Told()))
		}
	}
	switch extra, missing := v.State.Without(nearest.State), nearest.State.Without(v.State); {
	case len(extra)+len(missing) == 0:
	case extra.Shape() == missing.Shape():
		says = append(says, "One after the other they leave other values.")
	case len(extra) == 0:
		says = append(says, fmt.Sprintf("The nearest order also leaves %s.", missing))
	case len(missing) == 0:
		says = append(says, fmt.Sprintf("Beyond the nearest order, it leaves %s.", extra))
	default:
		says = append(says, fmt.Sprintf("It leaves %s where the nearest order leaves %s.", extra, missing))
	}
	return strings.Join(says, " ")
}

// keptInTrials is the check of a promise that every trial tests. The breaches are those that fresh copies have confirmed.
func keptInTrials(says string) func(*Test) {
	return func(t *Test) { t.keptIn(says, func(*facts.Outcome) bool { return true }) }
}

func retriesFinish(t *Test) {
	t.keptIn("Every retry came to an end.", func(o *facts.Outcome) bool { return o.Retry != nil })
}

func letsGoOfCalls(t *Test) {
	t.keptIn("It let go of a silent dependency, and did not hammer a failing one.", func(o *facts.Outcome) bool { return o.Outage != nil })
}

// keptIn cites the last trial of each fault.
func (t *Test) keptIn(says string, tests func(*facts.Outcome) bool) {
	runs := t.Search.Where(tests)
	if len(runs) == 0 {
		return
	}
	t.kept("%s", says)
	for _, fault := range slices.Concat(evidence.SweepFaults, []evidence.Fault{evidence.Hold, evidence.BothRead}) {
		t.Proof.From(runs.Where(func(o *evidence.Observation) bool { return o.Trial.Fault == fault }).Last())
	}
}
