package facts

import (
	"regexp"
	"slices"
	"sync"

	"github.com/diaglab/diaglab/evidence"
)

// Failure is what one trial of a sweep left. Its states are stable, and hold no claim on a key and no note of the failure.
type Failure struct {
	// Once is what a clean run leaves, First what the fault left, and Last what was left after any retry.
	Once, First, Last evidence.State
	// Acknowledged is set if the request got a 2xx, and Done if it or its retry did.
	Acknowledged, Done bool
	// Repeated is set if the service itself made the struck write durable a second time.
	Repeated bool
}

func (r references) compareFailure(o *Outcome) {
	clean := r.clean(o.Request, o.Copy)
	if clean == nil {
		return
	}
	o.References, o.Failure = evidence.Observations{clean}, &Failure{}
	if o.Fault == evidence.Restart {
		return
	}
	f, once := o.Failure, r.volatile.Stable(clean.Trial.State)
	claims := claimTable(o.Plan, once)
	f.Once = once.Where(func(c evidence.Change) bool { return c.Table != claims })
	f.Acknowledged = o.Replies[0].Accepted()
	f.Done = f.Acknowledged || o.Retry != nil && o.Retry.Last.Accepted()

	after := o.Points[slices.IndexFunc(o.Points, func(p evidence.Point) bool { return p.Struck })+1:]
	f.Repeated = o.Fault == evidence.ReplyLost && repeats(o.Points, o.Plan.Points, after)
	compared := func(s evidence.State) evidence.State {
		return r.volatile.Stable(s).Where(func(c evidence.Change) bool { return f.Once.Touches(c.Table) })
	}
	f.First, f.Last = compared(o.State), compared(o.Final())
	if !f.Acknowledged && !f.Repeated && isRecordOfFailure(f.First, f.Once, after) {
		// A retry may start anew beside the record, or complete it.
		if rest := f.Last.Without(f.First); len(rest) == 0 || len(f.Last) > len(f.Once) {
			f.Last = rest
		}
		f.First = nil
	}
	f.First, f.Last = o.withoutNotes(f.First, after), o.withoutNotes(f.Last, after)
}

// MayShowError reports a redirect like a success's with nothing stored. The next page may well tell of the failure.
func (o *Outcome) MayShowError() bool {
	if o.Failure == nil || !o.Failure.Done || len(o.Failure.Last) > 0 || len(o.Failure.Once) == 0 {
		return false
	}
	return o.Plan.Reply.Means == evidence.Success
}

// repeats reports whether a write after the fault made its statement's commits more than a clean run has.
func repeats(points, plan, after []evidence.Point) bool {
	return slices.ContainsFunc(after, func(write evidence.Point) bool {
		count := func(among []evidence.Point) int {
			return len(slices.DeleteFunc(slices.Clone(among), func(p evidence.Point) bool { return p.Text != write.Text || len(p.Writes) == 0 }))
		}
		return len(write.Writes) > 0 && count(plan) > 0 && count(points) > count(plan)
	})
}

// claimTable is the one in which a request reserves its key before it does its work, or "".
func claimTable(plan *evidence.Plan, once evidence.State) string {
	for _, p := range plan.Points {
		if i := slices.IndexFunc(p.Writes, once.Touches); i >= 0 {
			other := once.Where(func(c evidence.Change) bool { return c.Table != p.Writes[i] })
			if len(other) == 0 || !slices.ContainsFunc(once, func(c evidence.Change) bool { return c.Claim && c.Table == p.Writes[i] }) {
				break
			}
			return p.Writes[i]
		}
	}
	return ""
}

// undoes matches a call that takes an effect back.
var undoes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^DELETE |void|refund|cancel|revers|revert|revoke|release|undo|roll.?back|compensat`)
})

// isRecordOfFailure reports whether the service, once it had met the fault, wrote to every table that is
// left changed, and took back its effects. An amount that it was to change is no such record: that must be put back.
func isRecordOfFailure(left, once evidence.State, after []evidence.Point) bool {
	return len(left) > 0 && !left.Same(once) && !slices.ContainsFunc(left, func(c evidence.Change) bool {
		moved := slices.ContainsFunc(once.Of(evidence.Changed), func(clean evidence.Change) bool {
			return c.Row == clean.Row && slices.ContainsFunc(c.Amounts, func(name string) bool { return slices.Contains(clean.Amounts, name) })
		})
		return moved || !slices.ContainsFunc(after, func(p evidence.Point) bool {
			return slices.Contains(p.Writes, c.Table) || c.Operation == evidence.Called && p.Call && p.Durable && !once.Touches(p.Text) && undoes().MatchString(p.Text)
		})
	})
}

// withoutNotes leaves out what a service notes of its attempts: a further row, or a count or an error in a row of its own.
func (o *Outcome) withoutNotes(s evidence.State, after []evidence.Point) evidence.State {
	once, struck := o.Failure.Once, o.StruckPoint()
	atCall := struck != nil && struck.Call
	missing, extra := once.Without(s), s.Without(once)
	kept := s.Without(extra)
	for _, c := range extra {
		i := slices.IndexFunc(missing, func(m evidence.Change) bool {
			return m.Table == c.Table && m.Operation == c.Operation && m.Writes < c.Writes &&
				!slices.ContainsFunc(c.Amounts, func(name string) bool { return c.Columns[name] != m.Columns[name] })
		})
		isCopy := len(evidence.State{c}.Without(once)) == 0
		onErrorPath := slices.ContainsFunc(after, func(p evidence.Point) bool {
			return slices.Contains(p.Writes, c.Table) && (atCall || !slices.ContainsFunc(o.Plan.Points, func(planned evidence.Point) bool { return planned.Text == p.Text }))
		})
		switch {
		case c.Operation == evidence.Added && i >= 0 && (c.Keyed || c.Polled || atCall):
			kept, missing = append(kept, missing[i]), slices.Delete(missing, i, i+1)
		case c.Operation != evidence.Added || !onErrorPath || isCopy || missing.Touches(c.Table):
			kept = append(kept, c)
		}
	}
	return kept
}
