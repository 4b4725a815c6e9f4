package promises

import (
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms after disconnects.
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
	StreamsRefused   Symptom = "streams are refused"
)

func givesBack(t *Test) {
	c := t.Cancel
	for _, kept := range []struct {
		Symptom
		*facts.Resource
	}{
		{KeptHandlers, c.Handlers}, {KeptProducers, c.Producers}, {KeptTransactions, c.Transactions}, {KeptBodies, c.Bodies},
		{KeptProcesses, c.Children}, {KeptProcesses, c.Unreaped}, {KeptProcesses, c.Threads},
		{KeptOpenFiles, c.OpenFiles}, {KeptClosedFiles, c.ClosedFiles}, {KeptTasks, c.OtherTasks}, {KeptSessions, c.Sessions}, {KeptSockets, c.Sockets},
	} {
		r := kept.Resource
		if !r.Grows || !r.Unpooled && r != c.OpenFiles && r != c.ClosedFiles && !c.PoolsRuledOut() {
			continue
		}
		b := t.broken(kept.Symptom, LeakAfterDisconnect, "After %s it has %s that it had not at rest.", c.Load(), r)
		if b.Next = t.seekStacks(); len(r.Tasks) > 0 {
			b.Showing(r.Last, r.Tasks).At(r.Tasks)
		} else {
			b.From(r.First, r.Last)
		}
	}
	if c.Refused() {
		b := t.broken(StreamsRefused, LeakAfterDisconnect, "After %s the service refuses streams, and does not recover.", c.Load())
		b.From(c.Rounds[c.Served].Stream, c.Final().Stream).Timed(true)
		b.Next = t.seekStacks()
	}
	if len(t.Breaches) == 0 {
		t.Doubt = doubtOfDisconnects(t)
	}
	end := c.Final()
	t.kept("After %s nothing is still growing, and the last round was served.", c.Load()).
		From(end.Stream, end.Descriptors, end.Files, end.Stacks)
	if !t.Has(evidence.HasStacks) {
		t.Proof.Summary += " With no stacks, a leak of goroutines or async tasks alone would not show."
	}
}

func doubtOfDisconnects(t *Test) *facts.Doubt {
	c := t.Cancel
	hungUp := t.Observations.Requests(evidence.RoleStream).Where(func(o *evidence.Observation) bool { return o.HTTP.Outcome == evidence.HungUp })
	switch {
	case c.OpenFiles.Kept == nil || c.Files.Kept == nil:
		return facts.Lacking("the descriptors and temporary files of every round")
	case t.Has(evidence.HasStacks) && (c.Handlers.Kept == nil || c.Handlers.Last.Stacks.Dump.Truncated):
		return facts.Lacking("whole, readable stacks of every round")
	case t.Has(evidence.HasDatabase) && (c.Sessions.Kept == nil || c.Sessions.Last.Sessions.InState("") > 0):
		return facts.Lacking("the states of the database sessions in every round")
	case len(hungUp.In(evidence.StepRound)) < facts.MinRounds:
		return facts.Doubtful("Declare a stream that goes on until the client leaves, or is many megabytes long.",
			"The stream ended before the disconnect, which proves nothing (%s).", c.Rounds[facts.MinRounds].Stream.Describe())
	}
	for _, r := range c.Resources {
		if r.Slows {
			return facts.Doubtful("Make its pools smaller for the check, so that they fill sooner.",
				"After %s it has %s more, and gains them ever more slowly. That may be a pool near its size, or a rare leak.", c.Load(), r).Retried()
		}
		if c.MayGrow(r) {
			return facts.Doubtful("Run the probe again.",
				"After %d rounds the service has %s more. That may be a leak, or a pool on its way to its size.", len(c.Rounds)-1, r)
		}
	}
	return nil
}
