package classify

import (
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

// nestedPoolAcquire joins two sources: sessions that are held and doing
// nothing, and no goroutine that could hold them but those waiting for another.
func nestedPoolAcquire(v *view) *claim {
	acquiring := v.work.Doing(stacks.Acquiring).AlsoIn(v.earlier.Doing(stacks.Acquiring))
	sessions := v.round.Of(evidence.KindSessions).Last()
	if len(acquiring) == 0 || !v.stalled(v.busy) || sessions == nil {
		return nil
	}
	held := sessions.Sessions
	if len(held.List) == 0 || held.InTransaction()+held.InState("idle") < len(held.List) {
		return nil
	}
	return found(diagnosis.NestedPoolAcquire,
		"The slow requests hold every connection of the pool (%d) and each waits for another.", len(held.List)).
		from(v.health, sessions).showing(v.dump, acquiring).at(acquiring).
		not(diagnosis.LockDeadlock, "they wait in the pool's acquire, not on a mutex", v.dump).
		not(diagnosis.UpstreamOnExecutor, "no session is running a statement", sessions).
		hence(v.starved(), "%s.", v.symptom())
}

// lockDeadlock decides by recovery and a second dump, since nothing in a dump marks a lock's holder.
func lockDeadlock(v *view) *claim {
	later := v.all.In(evidence.StepAfter).Of(evidence.KindStacks).Last()
	stillBusy := v.starvation.busy(later)
	stuck := stillBusy.Doing(stacks.Locking).AlsoIn(v.work.Doing(stacks.Locking))
	recovered := succeeded(v.after) && slices.ContainsFunc(v.slow, succeeded)
	if len(stuck) == 0 || recovered || !v.stalled(stillBusy) {
		return nil
	}
	return found(diagnosis.LockDeadlock, "The slow requests wait for locks, and nothing that could hold those is at work.").
		from(v.health).showing(v.dump, v.work.Doing(stacks.Locking)).showing(later, stuck).from(only(failed(v.after), v.after)).at(stuck).
		not(diagnosis.LockHeldAcrossWait, "no holder is at work, and the same waiters are there later", later, only(failed(v.after), v.after)).
		not(diagnosis.NestedPoolAcquire, "they wait on a mutex, not in a pool's acquire", v.dump).
		hence(v.starved(), "%s.", v.symptom())
}

func lockHeldAcrossWait(v *view) *claim {
	locking := v.waiter.Doing(stacks.Locking)
	holders := v.work.AtWork()
	if len(holders) == 0 {
		holders = v.work.Parked()
	}
	if len(locking) == 0 || len(holders) == 0 {
		return nil
	}
	// Without a recovery or a later dump, these may be the first steps of a deadlock.
	later := v.all.In(evidence.StepAfter).Of(evidence.KindStacks).Last()
	stillHeld := later != nil && !v.starvation.busy(later).LessPassing(v.history...).Stalled()
	if failed(v.after) && !stillHeld {
		return nil
	}
	return found(diagnosis.LockHeldAcrossWait, "%s for a lock whose likely holder is itself %s.", v.symptom(), holders.Commonest().Activity).
		from(v.health).showing(v.dump, locking).showing(v.dump, holders).at(holders).
		not(diagnosis.LockDeadlock, "a holder is at work, and health recovers once it is done", only(succeeded(v.after), v.after)).
		not(diagnosis.BlockingOnExecutor, "health got a worker, and waits on a mutex", v.dump)
}

func cpuOnExecutor(v *view) *claim {
	// Unrelated goroutines are runnable too, so the same ones must be so twice, and CPU time must rise.
	workers := v.occupying(stacks.Computing).AlsoIn(v.earlier.Doing(stacks.Computing))
	if len(workers) == 0 || !v.usedCPU(crowdedShare) {
		return nil
	}
	used, span, cpu := v.cpu()
	return v.queuedBehind(diagnosis.CPUOnExecutor, workers, "computing").from(cpu...).
		not(diagnosis.BlockingOnExecutor, "the workers are runnable, and used "+used.String()+" of CPU in "+span.String(), append(cpu, v.dump)...).
		not(diagnosis.LockHeldAcrossWait, "health is queued, not waiting on a mutex", v.dump)
}

// computesUnmeasured reports whether only a rise in CPU time is lacking for cpuOnExecutor.
func (v *view) computesUnmeasured() bool {
	_, _, looks := v.cpu()
	return looks != nil && len(v.occupying(stacks.Computing).AlsoIn(v.earlier.Doing(stacks.Computing))) > 0
}

func upstreamOnExecutor(v *view) *claim {
	workers := v.occupying(stacks.RoundTrip, stacks.Querying, stacks.InputOutput)
	if len(workers) == 0 {
		return nil
	}
	return v.queuedBehind(diagnosis.UpstreamOnExecutor, workers, "waiting for a dependency").
		not(diagnosis.BlockingOnExecutor, "the workers wait for a reply, not on a timer", v.dump).
		not(diagnosis.CPUOnExecutor, "CPU time stands still", v.idleCPU()...)
}

func blockingOnExecutor(v *view) *claim {
	workers, doing := v.occupying(stacks.Sleeping), "asleep"
	// CPU time alone says little: dumping thousands of idle goroutines costs some too.
	helpersCompute := v.usedCPU(busyShare) && len(v.busy.Doing(stacks.Computing)) > 0 && len(v.earlier.Doing(stacks.Computing)) > 0
	if len(v.work.AtWork()) == 0 && len(v.work.Blocked()) == 0 && !helpersCompute && succeeded(v.after) {
		// A timer in a select looks like any other channel, but it ended by itself with nothing at work.
		workers, doing = v.occupying(stacks.Receiving), "parked on a timer or channel"
		if others := workers.Without(workers.Handlers()); len(others) > 0 {
			workers = others
		}
	}
	if len(workers) == 0 {
		return nil
	}
	notComputing := "the workers are not runnable"
	if v.idleCPU() != nil {
		notComputing += ", and CPU time stands still"
	}
	return v.queuedBehind(diagnosis.BlockingOnExecutor, workers, doing).
		not(diagnosis.CPUOnExecutor, notComputing, append(v.idleCPU(), v.dump)...).
		not(diagnosis.UpstreamOnExecutor, "no worker is in a round trip or a query", v.dump).
		not(diagnosis.LockHeldAcrossWait, "health is queued, not waiting on a mutex", v.dump)
}

// occupying lists the slow work that is doing one of the activities, if that
// is what most of it does and health is queued behind it.
func (v *view) occupying(activities ...stacks.Activity) change.Set {
	ownWork := v.waiter.Handlers().AtWork()
	if len(v.waiter.Blocked()) > 0 || len(ownWork) > len(ownWork.Doing(stacks.Computing)) {
		return nil
	}
	// Health may not have arrived yet, and be about to join those waiting for a lock.
	if len(v.waiter.Handlers()) == 0 && len(v.work.Blocked()) > 0 {
		return nil
	}
	workers := v.work.Doing(activities...)
	if 2*len(workers) < len(v.work.AtWork()) {
		return nil
	}
	return workers
}

func (v *view) queuedBehind(cause diagnosis.Cause, workers change.Set, doing string) *claim {
	return found(cause, "%s, behind %s %s.", v.symptom(), evidence.Plural(len(workers), "shared worker"), doing).
		from(v.health).showing(v.dump, workers).showing(v.dump, v.waiter.Parked()).at(workers)
}

func (v *view) idleCPU() []*evidence.Observation {
	if _, _, looks := v.cpu(); !v.usedCPU(busyShare) {
		return looks
	}
	return nil
}
