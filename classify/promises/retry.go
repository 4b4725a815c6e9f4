package promises

import (
	"slices"

	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// The symptoms of repeated writes.
const (
	StoredAgain    Symptom = "a plain repeat is stored again"
	OverlapStored  Symptom = "attempts that overlap are both stored"
	EffectRepeated Symptom = "the effect happens again"
	ChangeDropped  Symptom = "another body is acknowledged, and not stored"
)

func once(t *Test) {
	r := t.Retry
	if r.Duplicated(r.Repeat) {
		t.broken(StoredAgain, DuplicateWrite, "One key, sent twice, left %s where one write leaves %d.", evidence.Plural(r.Repeat.Rows.Rows.Count, "row"), r.Once.Rows.Count).
			From(r.Once, r.Repeat.Requests.Last(), r.Repeat.Rows)
	}
	for _, a := range []facts.Attempts{r.Race, r.Held} {
		if r.Duplicated(a) {
			t.broken(OverlapStored, DuplicateWrite, "Two attempts that overlapped left %s, where one write leaves %d.", evidence.Plural(a.Rows.Rows.Count, "row"), r.Once.Rows.Count).
				From(a.Waiting, a.Rows).Hence(len(a.Effects) > 1, "The effect happened once for each duplicate.")
			break
		}
	}
	// An effect that comes with a duplicate row is that duplicate's.
	for _, a := range []facts.Attempts{r.Repeat, r.Race, r.Held} {
		if len(a.Effects) > 1 && a.Rows != nil && !r.Duplicated(a) && !r.Duplicated(r.Repeat) {
			t.broken(EffectRepeated, DuplicateWrite, "One key left %s, but the dependency was called %d times for it.", evidence.Plural(a.Rows.Rows.Count, "row"), len(a.Effects)).
				From(a.Effects[:2]...).From(a.Rows)
			break
		}
	}
	t.Doubt = doubtOfRepeats(t)
	t.kept("However a write was repeated, it was stored once.").From(r.Held.Rows, r.Repeat.Rows, r.Race.Rows)
}

func doubtOfRepeats(t *Test) *facts.Doubt {
	r := t.Retry
	late := slices.Concat(r.Repeat.Requests, r.Changed.Requests).Where(timedOut).First()
	switch {
	case r.Held.Rows == nil || r.Race.Rows == nil || len(r.Held.Requests) < 2 || len(r.Race.Requests) < 2:
		return facts.Lacking("the overlapping writes and their row counts")
	case r.Held.Waiting == nil:
		return facts.NeverHeld(r.Held.Requests[0])
	case r.Race.Waiting == nil:
		return facts.Missed("The overlapping writes were not seen waiting for the lock.")
	case r.Race.Rows.Rows.Count == 0:
		return facts.Missed("Neither of the overlapping writes was stored (%s).", r.Race.Requests[0].Describe())
	case late != nil:
		return facts.Missed("A write that was not held timed out (%s).", late.Describe())
	case !r.Repeat.Requests[0].HTTP.Accepted():
		return facts.Doubtful("Check that write.request succeeds.", "The first write did not succeed (%s).", r.Repeat.Requests[0].Describe())
	case t.Has(evidence.HasEffect) && len(r.Repeat.Effects) == 0:
		return facts.Doubtful("Check write.effect, and that the service calls ${UPSTREAM_URL}.", "The effect never reached the stub dependency.")
	}
	return nil
}

func writesAreDone(t *Test) {
	r := t.Retry
	reply, rows := r.Changed.Requests.First(), r.Changed.Rows
	switch {
	case !t.Has(evidence.HasChangedBody):
	case reply == nil || rows == nil:
		t.Doubt = facts.Lacking("the write with a changed body and its row count")
	case reply.HTTP.Accepted() && rows.Rows.Count == r.Repeat.Rows.Rows.Count && rows.Rows.Digest == r.Repeat.Rows.Rows.Digest:
		t.broken(ChangeDropped, AcknowledgedWriteLost, "Another body under a used key got %s, and the stored rows did not change.", reply.HTTP.Answer()).
			From(reply, r.Repeat.Rows, rows)
	default:
		t.kept("What it acknowledged was stored.").From(r.Repeat.Rows)
	}
}
