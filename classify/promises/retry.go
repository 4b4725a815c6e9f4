package promises

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms of repeated writes.
const (
	StoredAgain    Symptom = "a plain repeat is stored again"
	RetryStored    Symptom = "a retry after a timeout is stored again"
	OverlapStored  Symptom = "attempts that overlap are both stored"
	EffectRepeated Symptom = "the effect happens again"
	ChangeDropped  Symptom = "another body is acknowledged, and not stored"
	WriteLost      Symptom = "a write is acknowledged, and not stored"
	EffectMissing  Symptom = "a write is acknowledged, and has no effect"
	PartStored     Symptom = "part of a write remains"
	RetryFails     Symptom = "a retry cannot finish"
)

// minRetries is the fewest failed attempts that show a refusal to last.
const minRetries = 3

const (
	unlessMeant = "If that is meant, as for a count of attempts, leave it out of write.rows."
	checkEffect = "Check write.effect, and that the service calls ${UPSTREAM_URL}. If the call comes late, raise write.timeout."
)

func once(t *Test) {
	r := t.Retry
	one := r.Once.Rows.Rows.Count
	if r.Duplicated(r.Repeat) {
		t.broken(StoredAgain, DuplicateWrite, "One key, sent twice, left %s where one write leaves %d.", rowsOf(r.Repeat), one).
			From(r.Once.Rows, r.Repeat.Requests.Last(), r.Repeat.Rows)
	} else if columns, shown := r.ChangedByRepeats(); len(columns) > 0 {
		t.broken(StoredAgain, DuplicateWrite, "Each repeat of one key adds no row, but changes %s again. %s", strings.Join(columns, ", "), unlessMeant).From(shown...)
	} else if again := r.MovedByRepeats(); len(again.Sums) > 0 {
		t.broken(StoredAgain, DuplicateWrite, "Each repeat of one key changes %s as much as its first write did. %s", strings.Join(again.Sums, ", "), unlessMeant).From(again.Shown...)
	}

	overlap := cmp.Or(attemptsIf(r.Duplicated(r.Race), r.Race), attemptsIf(r.Duplicated(r.Held), r.Held))
	twice := r.MovedByOverlap()
	switch columns, shown := r.ChangedByOverlap(); {
	case overlap != nil:
		t.broken(OverlapStored, DuplicateWrite, "Two attempts that overlapped left %s, where one write leaves %d.", rowsOf(*overlap), one).
			From(overlap.Waiting, overlap.Rows).Hence(len(overlap.Effects) > 1, "The effect happened once for each duplicate.")
	case len(columns) > 0:
		t.broken(OverlapStored, DuplicateWrite, "Two attempts that overlapped left another value of %s than one write leaves.", strings.Join(columns, ", ")).From(shown...).Timed(true)
	case len(twice.Tables)+len(twice.Sums) > 0:
		t.broken(OverlapStored, DuplicateWrite, "Two attempts that overlapped changed %s twice as much as one write does.",
			strings.Join(append(twice.Tables, twice.Sums...), ", ")).From(twice.Shown...).Timed(true)
	case r.Duplicated(r.Finished):
		t.broken(RetryStored, DuplicateWrite, "A write that timed out was stored, and so was its retry: %s, where one write leaves %d.", rowsOf(r.Finished), one).
			From(r.Held.Rows, r.Finished.Requests.Last(), r.Finished.Rows)
	}

	// An effect that comes with a duplicate row is that duplicate's.
	for _, a := range []facts.Attempts{r.Repeat, r.Race, r.Finished} {
		if len(a.Effects) > 1 && a.Rows != nil && !r.Duplicated(a) && !r.Duplicated(r.Repeat) {
			t.broken(EffectRepeated, DuplicateWrite, "One key left %s, but the dependency was called %d times for it.", rowsOf(a), len(a.Effects)).
				From(a.Effects[:2]...).From(a.Rows)
			break
		}
	}
	t.Doubt = doubtOfRepeats(t)
	t.kept("However a write was repeated, it left what one write leaves.").From(r.Finished.Rows.If(facts.Stored(r.Finished.Rows)), r.Repeat.Rows, r.Race.Rows)
	if r.Forwards {
		t.Proof.Summary += " Its effect was sent again with a header that names the write, so the dependency must drop repeats by that."
	}
}

func attemptsIf(holds bool, a facts.Attempts) *facts.Attempts {
	if holds {
		return &a
	}
	return nil
}

func rowsOf(a facts.Attempts) string { return evidence.Plural(a.Rows.Rows.Count, "row") }

func doubtOfRepeats(t *Test) *facts.Doubt {
	r := t.Retry
	late := slices.Concat(r.Once.Requests, r.Changed.Requests).Where(timedOut).First()
	if last := r.Repeat.Requests.Last(); timedOut(last) && len(r.Repeat.Requests) < minRetries {
		late = last
	}
	switch {
	case r.Held.Rows == nil || r.Finished.Rows == nil || r.Race.Rows == nil || len(r.Held.Requests) < 2 || len(r.Race.Requests) < 2:
		return facts.Lacking("the overlapping writes and their row counts")
	case r.Held.Waiting == nil:
		return facts.NeverHeld(r.Held.Requests[0])
	case r.Race.Waiting == nil:
		return facts.Missed("The overlapping writes were not seen waiting for the lock.")
	case !facts.Stored(r.Race.Rows) && r.Race.Acknowledged() == nil:
		return facts.Missed("Neither of the overlapping writes was stored (%s).", r.Race.Requests[0].Describe())
	case late != nil:
		return facts.Missed("A write that was not held timed out (%s).", late.Describe())
	case r.Once.Acknowledged() == nil:
		return facts.Doubtful("Check that write.request succeeds.", "The first write did not succeed (%s).", r.Once.Requests[0].Describe())
	case t.Has(evidence.HasEffect) && len(r.Repeat.Effects) == 0:
		return facts.Doubtful(checkEffect, "The effect never reached the stub dependency.")
	}
	if tables := r.MovedByRepeats().Tables; len(tables) > 0 {
		return facts.Doubtful("Give a write.rows that selects every row that must be stored only once.",
			"Each repeat of one key adds as many rows to %s as its first write did. That may be a log, or a duplicate.", strings.Join(tables, ", "))
	}
	return nil
}

// lacksEffect holds for a stored write with no effect, where a plain write has one.
func lacksEffect(r *facts.Retry, a facts.Attempts) bool {
	return a.NoEffect != nil && len(a.Effects) == 0 && len(r.Repeat.Effects) > 0
}

func writesAreDone(t *Test) {
	r := t.Retry
	for _, a := range []facts.Attempts{r.Finished, r.Race} {
		switch reply := a.Acknowledged(); {
		case reply == nil || a.Rows == nil:
			continue
		case a.Rows.Rows.Count < r.Once.Rows.Rows.Count:
			t.broken(WriteLost, AcknowledgedWriteLost, "A write got %s and left %s, where a plain one leaves %d.", reply.HTTP.Answer(), rowsOf(a), r.Once.Rows.Rows.Count).
				From(a.Requests.First(), reply, a.Rows, r.Once.Rows).Timed(true)
		case lacksEffect(r, a):
			t.broken(EffectMissing, EffectLost, "A write got %s and was stored, but its effect never came, as that of a plain one does.", reply.HTTP.Answer()).
				From(a.Requests.First(), reply, a.Rows, a.NoEffect, r.Repeat.Effects[0]).Timed(true)
		default:
			continue
		}
		break
	}
	switch reply := r.Changed.Requests.First(); {
	case !t.Has(evidence.HasChangedBody):
	case reply == nil || r.Changed.Rows == nil:
		t.Doubt = facts.Lacking("the write with a changed body and its row count")
	case reply.HTTP.Accepted() && !r.ChangeStored():
		t.broken(ChangeDropped, AcknowledgedWriteLost, "Another body under a used key got %s, and the stored rows did not change.", reply.HTTP.Answer()).
			From(reply, r.BeforeChange(), r.Changed.Rows)
	}
	t.kept("What it acknowledged was done.").From(r.Repeat.Rows)
}

// allOrNothing leaves the writes that were acknowledged to writesAreDone.
func allOrNothing(t *Test) {
	r := t.Retry
	switch a := r.Finished; {
	case !r.Persisted || a.Rows == nil:
	case a.Acknowledged() == nil && facts.Stored(a.Rows) && a.Rows.Rows.Count < r.Once.Rows.Rows.Count:
		t.broken(PartStored, PartialWrite, "A write that was cut short left %s of %d, and no retry completed it.", rowsOf(a), r.Once.Rows.Rows.Count).
			From(a.Requests.Last(), a.Rows, r.Once.Rows)
	case a.Acknowledged() == nil && lacksEffect(r, a):
		t.broken(PartStored, PartialWrite, "A write that was cut short was stored without its effect, and no retry completed it.").
			From(a.Requests.Last(), a.Rows, a.NoEffect, r.Repeat.Effects[0]).Timed(true)
	default:
		t.kept("The write that was cut short left no part behind.").From(a.Rows)
	}
}

func retryCanFinish(t *Test) {
	r := t.Retry
	for _, a := range []facts.Attempts{r.Finished, r.Repeat} {
		tries := a.Requests.In(evidence.StepFinish, evidence.StepRepeat)
		last := tries.Last()
		switch {
		case a.Rows == nil || last == nil || last.HTTP.Accepted() || last.HTTP.TurnedDown() && facts.Stored(a.Rows):
		case last.HTTP.Status == 429 || last.HTTP.RetryAfter > 0 && len(tries) < minRetries:
			t.Doubt = facts.Doubtful("Lift any rate limit for the check, or raise write.timeout past that wait.", "A retry was told to wait for longer than write.timeout (%s).", last.Describe())
		case len(tries) >= minRetries || last.HTTP.Outcome == evidence.GaveUp && r.Persisted:
			t.broken(RetryFails, RetryRefused, "A retry was still failing after %s (%s), with %s stored.", last.End-tries[0].At, last.HTTP.Answer(), rowsOf(a)).
				From(tries[0], last, a.Rows).Timed(timedOut(last))
			return
		case r.Persisted:
			t.Doubt = facts.Doubtful("Raise write.timeout.", "A retry failed, and there was no time for more (%s).", last.Describe())
		}
	}
	if r.Persisted {
		t.kept("Every retry came to an end.").From(r.Repeat.Rows)
	}
}
