package evidence

import (
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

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

// Threads counts the threads of all the processes.
func (p *Processes) Threads() (n int) {
	for _, process := range p.List {
		n += process.Threads
	}
	return n
}

// SocketsSince names the sockets that an earlier sample lacks.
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

// Counted gives the number of some tasks, with their runtime's word for them.
func Counted(t stacks.Tasks) string { return Plural(t.Count(), t.Runtime().Noun()) }
