package promises

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms of a leak.
const (
	KeptHandlers     Symptom = "handlers are kept"
	KeptProducers    Symptom = "producers are kept"
	KeptTransactions Symptom = "transactions are kept"
	KeptBodies       Symptom = "response bodies are kept"
	KeptOpenFiles    Symptom = "open files are kept"
	KeptClosedFiles  Symptom = "closed files are kept"
	KeptTasks        Symptom = "other tasks are kept"
	KeptProcesses    Symptom = "child processes or threads are kept"
	KeptSessions     Symptom = "database sessions are kept"
	KeptSockets      Symptom = "sockets are kept"
	Refuses          Symptom = "requests are refused"
)

func streamsGiveBack(t *Test) {
	var idle *facts.Doubt
	hungUp := t.Observations.In(evidence.StepRound).Requests(evidence.RoleStream).Where(func(o *evidence.Observation) bool { return o.HTTP.Outcome == evidence.HungUp })
	if len(hungUp) < facts.MinRounds {
		idle = facts.Doubtful("Declare a stream that goes on until the client leaves, or is many megabytes long.",
			"The stream ended before the disconnect, which proves nothing (%s).", t.Usage.Rounds[facts.MinRounds].Request.Describe())
	}
	givesBack(t, LeakAfterDisconnect, idle, "Run the probe again.")
}

const (
	// fewestRequests is the least load at which a request is said to give back what it takes.
	fewestRequests = 20
	// Under enoughRequests, a leak in one request of twenty may well be missed.
	enoughRequests = 100
)

func requestsGiveBack(t *Test) {
	const next = "Make the request quicker for the check and lift any rate limit, or raise settle, which gives the probe more time."
	var few *facts.Doubt
	u, end := t.Usage, t.Usage.Final()
	if end.Count < fewestRequests {
		few = facts.Doubtful(next, "Only %s could be completed, too few to show a leak (%s).", u.Load(), t.Observations.Requests(evidence.RoleRequest).Last().Describe())
	}
	givesBack(t, LeakPerRequest, few, next)
	if end.Count < enoughRequests {
		t.Proof.Summary += " So few would not show a rare leak."
	}
	if !end.Request.HTTP.Accepted() {
		t.Proof.Summary += fmt.Sprintf(" The repeats were answered %s.", end.Request.HTTP.Answer())
	}
}

// givesBack judges the usage. tooLittle is set if the probe's load proves nothing, and more says how to get a greater one.
func givesBack(t *Test, cause diagnosis.Cause, tooLittle *facts.Doubt, more string) {
	u, end := t.Usage, t.Usage.Final()
	for _, r := range leaks(u) {
		b := t.broken(r.Symptom, cause, "After %s it has %s that it had not at rest.", u.LoadOf(r.Resource), r.Resource)
		b.Next, b.also, b.Subject = t.seekStacks(), fmt.Sprintf("It also has %s.", r.Resource), r.Kind()
		if b.ShowingEach(r.Last, r.Groups); len(r.Groups) == 0 {
			b.From(r.First, r.Last)
		}
	}
	if u.Refused() {
		b := t.broken(Refuses, cause, "After %s the service refuses %ss, and does not recover.", u.Load(), u.Taker)
		b.From(u.Rounds[u.Served].Request, end.Request, u.Fresh).Timed(true)
		b.Next, b.also = t.seekStacks(), fmt.Sprintf("It refuses further %ss, and does not recover.", u.Taker)
		b.Subject = "a place under a limit, or in a pool"
	}
	if len(t.Breaches) == 0 {
		t.Doubt = cmp.Or(lackingSamples(t), tooLittle, doubtOfGrowth(u, more))
	}
	t.kept("After %s nothing is still growing, and the last round was served.", u.Load()).
		From(end.Request, end.Descriptors, end.Files, end.Stacks)
	if u.Handlers.Kept == nil || u.Handlers.Last.Stacks.Dump.Truncated {
		t.Proof.Summary += " With no stacks, a leak of goroutines or async tasks alone would not show; threads, child processes, descriptors, files and sessions were counted."
	}
}

// leak is a resource that grows, and the symptom that this is.
type leak struct {
	Symptom
	*facts.Resource
}

// leaks lists what grows beyond any pool, the largest first.
func leaks(u *facts.Usage) []leak {
	all := slices.DeleteFunc([]leak{
		{KeptHandlers, u.Handlers}, {KeptProducers, u.Producers}, {KeptTransactions, u.Transactions}, {KeptBodies, u.Bodies},
		{KeptProcesses, u.Children}, {KeptProcesses, u.Unreaped}, {KeptProcesses, u.Threads},
		{KeptOpenFiles, u.OpenFiles}, {KeptClosedFiles, u.ClosedFiles}, {KeptTasks, u.OtherTasks}, {KeptSessions, u.Sessions}, {KeptSockets, u.Sockets},
	}, func(l leak) bool { return !u.Leaks(l.Resource) })
	slices.SortStableFunc(all, func(a, b leak) int { return b.Count() - a.Count() })
	return all
}

func lackingSamples(t *Test) *facts.Doubt {
	switch u := t.Usage; {
	case u.OpenFiles.Kept == nil || u.Files.Kept == nil:
		return facts.Lacking("the descriptors and temporary files of every round")
	// Stacks that the file declares must be there. Those that diaglab gets by itself only add to the evidence.
	case t.Has(evidence.HasStacks) && (u.Handlers.Kept == nil || u.Handlers.Last.Stacks.Dump.Truncated):
		return facts.Lacking("whole, readable stacks of every round")
	case t.Has(evidence.HasDatabase) && (u.Sessions.Kept == nil || u.Sessions.Last.Sessions.InState("") > 0):
		return facts.Lacking("the states of the database sessions in every round")
	}
	return nil
}

func doubtOfGrowth(u *facts.Usage, more string) *facts.Doubt {
	for _, r := range u.Resources {
		if r.Slows {
			return facts.Doubtful("Make its pools smaller for the check, so that they fill sooner.",
				"After %s it has %s more, and gains them ever more slowly. That may be a pool near its size, or a rare leak.", u.LoadOf(r), r).Retried()
		}
		if u.MayGrow(r) {
			return facts.Doubtful(more, "After %s the service has %s more. That may be a leak, or a pool on its way to its size.", u.Load(), r)
		}
	}
	return nil
}
