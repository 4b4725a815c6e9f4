package classify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/suspects"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/change"
)

// Capture reads snapshots of a process under no probe. Like dumps, they give
// suspects, a finding only where they prove one, and never health.
func Capture(b *evidence.Bundle) suspects.Analysis {
	all := b.Observations
	var inputs []suspects.Input
	for _, o := range all.Of(evidence.KindStacks) {
		inputs = append(inputs, suspects.Input{ID: o.ID, File: o.Stacks.File, Dump: o.Stacks.Dump})
	}
	a := suspects.Analyze(inputs)
	if len(inputs) == 0 {
		a.Summary, a.Next = "Without stacks these snapshots prove no cause, and no snapshot shows health.", "Capture again with --pprof, or run diaglab check."
	}
	if c := poolHeldThroughout(a, all); c != nil && a.Verdict != diagnosis.Fault {
		a.Diagnosis = faulty(c)
	}
	a.Notices = append(a.Notices, trends(all)...)
	if !b.Complete {
		a.Notices = append(a.Notices, "The capture did not finish: "+b.Interruption)
	}
	return a
}

// poolHeldThroughout proves what stacks can only suggest: every session has
// been idle in its transaction since before the first snapshot, and the same
// goroutines have been asking the pool for another all along.
func poolHeldThroughout(a suspects.Analysis, all evidence.Observations) *claim {
	looks, dumps := all.Of(evidence.KindSessions), all.Of(evidence.KindStacks)
	if len(a.Suspects) == 0 || a.Suspects[0].Cause != diagnosis.NestedPoolAcquire || len(looks) < 2 || a.Compared < 2 {
		return nil
	}
	suspect, last := a.Suspects[0], looks.Last()
	span := last.At - looks.First().End
	held := last.Sessions
	if held.Unattributed || len(held.List) == 0 || held.InTransaction() < len(held.List) ||
		slices.ContainsFunc(held.List, func(s evidence.Session) bool { return s.Age < span }) {
		return nil
	}
	if !holdersAreAcquiring(dumps.First(), dumps.Last(), len(held.List)) {
		return nil
	}
	c := found(diagnosis.NestedPoolAcquire, "For %s every connection of the pool (%d) has been idle in a transaction whose holder waits for another.", span, len(held.List)).
		from(looks.First(), last).
		not(diagnosis.UpstreamOnExecutor, "no session has run a statement", last).
		not(diagnosis.ConnectionNotReturned, "the goroutines that opened the transactions are still there", dumps.Last())
	c.cite(suspect.Evidence[0])
	c.Location = &stacks.Frame{Func: suspect.Function, File: suspect.File, Line: suspect.Line}
	return c
}

// holdersAreAcquiring needs a waiter for each session that is visibly inside a
// transaction. Waiters behind leaked connections are not: they wait to begin one.
func holdersAreAcquiring(first, last *evidence.Observation, sessions int) bool {
	waiters := change.All(last.Stacks.Dump).Doing(stacks.Acquiring).AlsoIn(change.All(first.Stacks.Dump).Doing(stacks.Acquiring))
	holders := waiters.Where(func(g change.Goroutine) bool {
		own := slices.IndexFunc(g.Frames, func(f stacks.Frame) bool { return !f.Library() })
		return own >= 0 && slices.ContainsFunc(g.Frames[own:], func(f stacks.Frame) bool { return strings.Contains(f.Func, "pgx/v5.Begin") })
	})
	return len(holders) >= sessions
}

// trends says what changed across the snapshots. Load alone can explain any of it.
func trends(all evidence.Observations) []string {
	var notes []string
	if looks := all.Of(evidence.KindDescriptors); len(looks) > 1 {
		first, last := looks.First().Descriptors, looks.Last().Descriptors
		for _, kind := range []evidence.DescriptorKind{evidence.FileDescriptor, evidence.SocketDescriptor, evidence.PipeDescriptor} {
			if last.Count(kind) > first.Count(kind) {
				notes = append(notes, fmt.Sprintf("Open %ss grew from %d to %d (%s, %s).", kind, first.Count(kind), last.Count(kind), looks.First().ID, looks.Last().ID))
			}
		}
	}
	if looks := all.Of(evidence.KindCPU); len(looks) > 1 {
		first, last := looks.First(), looks.Last()
		notes = append(notes, fmt.Sprintf("It used %.0f%% of one core (%s, %s).", 100*max(0, last.CPU.Used-first.CPU.Used)/max(1, last.End-first.At), first.ID, last.ID))
	}
	if look := all.Of(evidence.KindSessions).Last(); look != nil {
		notes = append(notes, fmt.Sprintf("%s (%s).", look.Describe(), look.ID))
		if look.Sessions.InState("") > 0 {
			notes = append(notes, "This role cannot see the states of other roles' sessions: connect as the service's role, or grant pg_read_all_stats.")
		} else if look.Sessions.Unattributed {
			notes = append(notes, "None of those sessions could be tied to the process by its port, so they may be another client's.")
		}
	}
	for _, gap := range all.Of(evidence.KindGap) {
		notes = append(notes, fmt.Sprintf("In snapshot %d, %s.", gap.Round, gap.Describe()))
	}
	return notes
}
