package probe

import (
	"cmp"
	"fmt"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// The kinds of thing that holdings counts.
const (
	goroutineKind = iota
	descriptorKind
	fileKind
	transactionKind
	kinds
)

// holdings is one look at everything that can leak.
type holdings struct {
	stacks, descriptors, files, sessions *evidence.Observation
	// things names the goroutines, descriptors, files and open transactions, and counts has how many of each.
	things   map[string]bool
	counts   [kinds]int
	handlers stacks.Tasks
	// moving is set while a goroutine that was not there at rest is running.
	moving bool
}

func (c *canceller) look() holdings {
	h := holdings{stacks: c.in.Stacks(), descriptors: c.in.Descriptors(), files: c.in.TemporaryFiles(), sessions: c.DB.Sessions()}
	h.things = map[string]bool{}
	add := func(kind int, name any) {
		h.things[fmt.Sprint(kind, " ", name)] = true
		h.counts[kind]++
	}
	if h.stacks != nil && h.stacks.Stacks != nil {
		live := h.stacks.Stacks.Dump.Tasks.Active()
		h.handlers = live.With(stacks.Handler)
		for id := range live.IDs() {
			add(goroutineKind, id)
		}
		if len(c.history) > 0 && c.history[0].stacks.Stacks != nil {
			h.moving = len(live.Without(c.history[0].stacks.Stacks.Dump.Tasks.Active()).Doing(stacks.Computing)) > 0
		}
	}
	for _, d := range cmp.Or(h.descriptors.Descriptors, &evidence.Descriptors{}).List {
		add(descriptorKind, d)
	}
	for _, name := range cmp.Or(h.files.Files, &evidence.Files{}).Names {
		add(fileKind, name)
	}
	if h.sessions != nil && h.sessions.Sessions != nil {
		for _, s := range h.sessions.Sessions.List {
			if s.State != "idle" {
				add(transactionKind, s.PID)
			}
		}
	}
	return h
}

// keepsAny reports whether it still has something that was taken between two earlier looks.
func (h holdings) keepsAny(from, to holdings) bool {
	for thing := range h.things {
		if to.things[thing] && !from.things[thing] {
			return true
		}
	}
	return false
}

// within reports whether it is back at an earlier level. A new handler rules that
// out even if the counts agree, since the earlier look may have caught one ending.
func (h holdings) within(limit holdings) bool {
	if len(h.handlers.Without(limit.handlers)) > 0 {
		return false
	}
	for i, n := range h.counts {
		if n > limit.counts[i] {
			return false
		}
	}
	return true
}

// lower brings the counts down to another look's, and reports whether any fell.
func (h *holdings) lower(to holdings) (fell bool) {
	for i, n := range to.counts {
		if n < h.counts[i] {
			h.counts[i], fell = n, true
		}
	}
	return fell
}

// newSockets names the sockets in one look at the descriptors that an earlier one lacks.
func newSockets(before, now *evidence.Observation) []string {
	if before.Descriptors == nil || now.Descriptors == nil {
		return nil
	}
	return now.Descriptors.SocketsSince(before.Descriptors)
}
