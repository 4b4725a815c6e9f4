package evidence

import (
	"slices"
	"strings"
)

// Kind is which of an observation's pointers is set.
type Kind string

// The kinds, named as in the JSON form.
const (
	KindHTTP        Kind = "http"
	KindCall        Kind = "call"
	KindEvent       Kind = "event"
	KindStacks      Kind = "stacks"
	KindRows        Kind = "rows"
	KindSessions    Kind = "sessions"
	KindDescriptors Kind = "descriptors"
	KindSockets     Kind = "sockets"
	KindCPU         Kind = "cpu"
	KindFiles       Kind = "files"
	KindProcesses   Kind = "processes"
	KindCounters    Kind = "counters"
	KindSettings    Kind = "settings"
	KindLog         Kind = "log"
	KindExit        Kind = "exit"
	KindGap         Kind = "gap"
)

// Kind is empty unless exactly one of the observation's pointers is set.
func (o *Observation) Kind() Kind {
	var found Kind
	for _, c := range [...]struct {
		set  bool
		kind Kind
	}{
		{o.HTTP != nil, KindHTTP}, {o.Call != nil, KindCall}, {o.Event != nil, KindEvent},
		{o.Stacks != nil, KindStacks}, {o.Rows != nil, KindRows}, {o.Sessions != nil, KindSessions},
		{o.Descriptors != nil, KindDescriptors}, {o.Sockets != nil, KindSockets}, {o.CPU != nil, KindCPU},
		{o.Files != nil, KindFiles}, {o.Processes != nil, KindProcesses}, {o.Counters != nil, KindCounters},
		{o.Settings != nil, KindSettings}, {o.Log != nil, KindLog}, {o.Exit != nil, KindExit}, {o.Gap != nil, KindGap},
	} {
		switch {
		case c.set && found != "":
			return ""
		case c.set:
			found = c.kind
		}
	}
	return found
}

// Observations is a selection in bundle order. Its filters chain.
type Observations []*Observation

// Where keeps the observations for which keep holds.
func (all Observations) Where(keep func(*Observation) bool) Observations {
	var kept Observations
	for _, o := range all {
		if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// Of keeps the given kinds.
func (all Observations) Of(kinds ...Kind) Observations {
	return all.Where(func(o *Observation) bool { return slices.Contains(kinds, o.Kind()) })
}

// In keeps the given steps.
func (all Observations) In(steps ...Step) Observations {
	return all.Where(func(o *Observation) bool { return slices.Contains(steps, o.Step) })
}

// Round keeps one round.
func (all Observations) Round(n int) Observations {
	return all.Where(func(o *Observation) bool { return o.Round == n })
}

// On keeps what concerns one instance.
func (all Observations) On(instance int) Observations {
	return all.Where(func(o *Observation) bool { return o.Instance == instance })
}

// Requests keeps the exchanges of the given roles.
func (all Observations) Requests(roles ...Role) Observations {
	return all.Where(func(o *Observation) bool { return o.HTTP != nil && slices.Contains(roles, o.HTTP.Role) })
}

// Events keeps one action of the driver.
func (all Observations) Events(action Action) Observations {
	return all.Where(func(o *Observation) bool { return o.Event != nil && o.Event.Action == action })
}

// Key keeps the exchanges, row counts and calls that concern one key.
func (all Observations) Key(n int) Observations {
	return all.Where(func(o *Observation) bool {
		return o.HTTP != nil && o.HTTP.Key == n || o.Rows != nil && o.Rows.Key == n || o.Call != nil && o.Call.Key == n
	})
}

// Between keeps what lies wholly within a span of time.
func (all Observations) Between(from, to Millis) Observations {
	return all.Where(func(o *Observation) bool { return o.At >= from && o.End <= to })
}

// First is nil for an empty selection.
func (all Observations) First() *Observation {
	if len(all) == 0 {
		return nil
	}
	return all[0]
}

// Last is nil for an empty selection.
func (all Observations) Last() *Observation {
	if len(all) == 0 {
		return nil
	}
	return all[len(all)-1]
}

// ByID is nil for an unknown id.
func (all Observations) ByID(id string) *Observation {
	return all.Where(func(o *Observation) bool { return o.ID == id }).First()
}

// Waiting counts the sessions that wait for a lock.
func (s *Sessions) Waiting() int {
	return countOf(s.List, func(s Session) bool { return s.WaitType == "Lock" })
}

// InTransaction counts the sessions that are idle in a transaction.
func (s *Sessions) InTransaction() int {
	return countOf(s.List, func(s Session) bool { return strings.HasPrefix(s.State, "idle in transaction") })
}

// InState counts the sessions in one state; "" counts the hidden ones.
func (s *Sessions) InState(state string) int {
	return countOf(s.List, func(s Session) bool { return s.State == state })
}

// Count counts the descriptors of one kind.
func (d *Descriptors) Count(kind DescriptorKind) int {
	return countOf(d.List, func(d Descriptor) bool { return d.Kind == kind })
}

// SocketsSince names the sockets that an earlier look lacks.
func (d *Descriptors) SocketsSince(earlier *Descriptors) []string {
	var names []string
	for _, open := range d.List {
		if open.Kind == SocketDescriptor && !slices.Contains(earlier.List, open) {
			names = append(names, open.Name)
		}
	}
	return names
}

func countOf[T any](list []T, match func(T) bool) int {
	n := 0
	for _, item := range list {
		if match(item) {
			n++
		}
	}
	return n
}
