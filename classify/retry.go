package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// writes is what the retry probe shows, a step at a time.
type writes struct {
	held, repeat, race, changed attempts
	// once is the count after a single write, which may store several rows.
	once *evidence.Observation
}

// attempts is one step: its requests, and the rows and calls that they left.
type attempts struct {
	all      evidence.Observations
	requests evidence.Observations
	// rows is the step's last count.
	rows *evidence.Observation
	// effects has one call for each time that the effect happened.
	effects evidence.Observations
}

func readRetry(b *evidence.Bundle) diagnosis.Diagnosis {
	w := newWrites(b.Observations)
	if w.once == nil || w.repeat.rows == nil || len(w.repeat.requests) < 2 {
		return lacking("the two writes of key 2, with a row count after each")
	}
	if w.once.Rows.Count == 0 {
		return undecided("Check that write.request succeeds and that write.rows selects what it stores.",
			"A write left no row (%s), so there is nothing to duplicate.", w.repeat.requests[0].Describe())
	}
	return conclude(allOf(w, duplicateWrite, checkThenInsert, effectBeforeDedup, keyReuseSwallowed), w.doubt(b), w.health)
}

func (w *writes) health() *claim {
	return sound("However a write was repeated, it was stored once.").
		from(w.held.rows, w.repeat.rows, w.race.rows).
		not(diagnosis.CheckThenInsert, "attempts that overlapped were stored once", w.race.waiting(), w.race.rows).
		not(diagnosis.DuplicateWrite, "a write repeated after its success added nothing", w.repeat.rows).
		not(diagnosis.EffectBeforeDedup, "the effect happened once", w.repeat.effects...).
		not(diagnosis.KeyReuseSwallowed, "another body under a used key was not silently dropped", w.changed.requests.First())
}

func newWrites(all evidence.Observations) *writes {
	step := func(step evidence.Step) attempts {
		in := all.In(step)
		return attempts{all: in, requests: in.Requests(evidence.RoleWrite), rows: in.Of(evidence.KindRows).Last()}
	}
	w := &writes{held: step(evidence.StepHeld), repeat: step(evidence.StepRepeat), race: step(evidence.StepRace), changed: step(evidence.StepChanged)}
	w.once = w.repeat.all.Round(1).Of(evidence.KindRows).Last()
	w.repeat.rows = w.repeat.all.Round(2).Of(evidence.KindRows).Last()
	if release := w.held.all.Events(evidence.Released).First(); release == nil || w.held.rows != nil && w.held.rows.At < release.At {
		w.held.rows = nil
	}

	calls := all.Where(func(o *evidence.Observation) bool {
		return o.Call != nil && o.Call.Effect && o.Step != evidence.StepChanged
	})
	// A call that names no key may be a late one for an earlier step.
	owed := 0
	for i, a := range []*attempts{&w.held, &w.repeat, &w.race} {
		keyless := distinct(a.all.Of(evidence.KindCall).Where(func(o *evidence.Observation) bool { return o.Call.Effect && o.Call.Key == 0 }), calls)
		late := min(owed, len(keyless))
		a.effects = append(distinct(calls.Key(i+1), calls), keyless[late:]...)
		if owed -= late; len(a.effects) == 0 && a.rows != nil && a.rows.Rows.Count > 0 {
			owed++
		}
	}
	return w
}

// distinct counts calls that forward one idempotency key once: the dependency can dedup them.
func distinct(calls, all evidence.Observations) evidence.Observations {
	seen := map[string]bool{}
	return calls.Where(func(o *evidence.Observation) bool {
		first := true
		for digest := range strings.FieldsSeq(o.Call.Forwarded) {
			common := slices.ContainsFunc(all, func(other *evidence.Observation) bool {
				return (other.Call.Key != o.Call.Key || o.Call.Key == 0 && other.Step != o.Step) && strings.Contains(other.Call.Forwarded, digest)
			})
			first = first && (common || !seen[digest])
			seen[digest] = true
		}
		return first
	})
}

// waiting is the look that shows the most writes at the lock, if any was there.
func (a attempts) waiting() *evidence.Observation {
	looks := a.all.Of(evidence.KindSessions)
	if len(looks) == 0 {
		return nil
	}
	most := slices.MaxFunc(looks, func(a, b *evidence.Observation) int { return a.Sessions.Waiting() - b.Sessions.Waiting() })
	return only(most.Sessions.Waiting() > 0, most)
}

func (w *writes) duplicated(a attempts) bool {
	return a.rows != nil && a.rows.Rows.Count > w.once.Rows.Count
}

func duplicateWrite(w *writes) *claim {
	if !w.duplicated(w.repeat) {
		return nil
	}
	c := found(diagnosis.DuplicateWrite, "One key, sent twice, left %s where one write leaves %d.",
		evidence.Plural(w.repeat.rows.Rows.Count, "row"), w.once.Rows.Count)
	if w.duplicated(w.held) {
		c.Summary = "A write that timed out still committed, and its retry was stored again. " + c.Summary
		c.from(w.held.requests.First(), w.held.rows)
	}
	return c.from(w.once, w.repeat.requests.Last(), w.repeat.rows).
		not(diagnosis.CheckThenInsert, "it duplicates with no overlap: the first write had finished", w.once, w.repeat.rows).
		hence(len(w.repeat.effects) > 1, "The effect happened once for each duplicate.")
}

func checkThenInsert(w *writes) *claim {
	for _, a := range []attempts{w.race, w.held} {
		if w.duplicated(a) && !w.duplicated(w.repeat) {
			return found(diagnosis.CheckThenInsert, "Two attempts that overlapped left %s, although one after the other they leave %d.",
				evidence.Plural(a.rows.Rows.Count, "row"), w.once.Rows.Count).
				from(a.waiting(), a.rows).
				not(diagnosis.DuplicateWrite, "a write repeated after its success added nothing", w.repeat.rows).
				hence(len(a.effects) > 1, "The effect happened once for each duplicate.")
		}
	}
	return nil
}

func effectBeforeDedup(w *writes) *claim {
	for _, a := range []attempts{w.repeat, w.race, w.held} {
		// Where a plain repeat duplicates there is no dedup to come before.
		if len(a.effects) > 1 && a.rows != nil && !w.duplicated(a) && !w.duplicated(w.repeat) {
			return found(diagnosis.EffectBeforeDedup, "One key left %s, but the dependency was called %d times for it.",
				evidence.Plural(a.rows.Rows.Count, "row"), len(a.effects)).
				from(a.effects[:2]...).from(a.rows).
				not(diagnosis.DuplicateWrite, "the write itself was stored once", a.rows)
		}
	}
	return nil
}

func keyReuseSwallowed(w *writes) *claim {
	reply, rows := w.changed.requests.First(), w.changed.rows
	if reply == nil || rows == nil || !reply.HTTP.Accepted() || !rows.Rows.Same(w.repeat.rows.Rows) {
		return nil
	}
	return found(diagnosis.KeyReuseSwallowed, "Another body under a used key got %s, and the stored rows did not change.", reply.HTTP.Answer()).
		from(reply, w.repeat.rows, rows).
		not(diagnosis.DuplicateWrite, "no row was added", rows)
}

// neverHeld is the verdict for a write that was not seen at the lock. One that
// failed may have been there, and left at the service's own timeout between two looks.
func neverHeld(write *evidence.Observation) diagnosis.Diagnosis {
	d := undecided("Check that write.table is the table that the request writes to.", "The write was never seen waiting for the lock (%s).", write.Describe())
	d.MissedWindow = write.HTTP.Status >= 500 && write.Took() >= minWindow
	return d
}

// doubt says why the absence of a finding is not yet health.
func (w *writes) doubt(b *evidence.Bundle) *diagnosis.Diagnosis {
	unheld := slices.Concat(w.repeat.requests, w.changed.requests)
	switch {
	case w.held.rows == nil || w.race.rows == nil || len(w.held.requests) < 2 || len(w.race.requests) < 2:
		return new(lacking("the overlapping writes and their row counts"))
	case b.Has(evidence.HasChangedBody) && (w.changed.rows == nil || len(w.changed.requests) == 0):
		return new(lacking("the write with a changed body and its row count"))
	case w.held.waiting() == nil:
		return new(neverHeld(w.held.requests[0]))
	case w.race.waiting() == nil:
		return new(missed("The overlapping writes were not seen waiting for the lock."))
	case w.race.rows.Rows.Count == 0:
		return new(missed("Neither of the overlapping writes was stored (%s).", w.race.requests[0].Describe()))
	case slices.ContainsFunc(unheld, timedOut):
		return new(missed("A write that was not held timed out (%s).", cmp.Or(unheld.Where(timedOut)...).Describe()))
	case !w.repeat.requests[0].HTTP.Accepted():
		return new(undecided("Check that write.request succeeds.", "The first write did not succeed (%s).", w.repeat.requests[0].Describe()))
	case b.Has(evidence.HasEffect) && len(w.repeat.effects) == 0:
		return new(undecided("Check write.effect, and that the service calls ${UPSTREAM_URL}.", "The effect never reached the stub dependency."))
	}
	return nil
}
