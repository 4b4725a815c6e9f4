package stacks

import "slices"

// Stalled reports whether some of the busy tasks are blocked, and none could be
// about to unblock them. The load is the tasks whose progress is in question,
// and history is what was busy in each earlier dump.
func (t Tasks) Stalled(load Tasks, history []Tasks) bool {
	t = t.Lasting(history)
	// A waiting handler that came after the load is not about to give it what it needs.
	late := t.Without(load).With(Handler)
	if len(t.AlsoIn(load).Blocked()) > 0 {
		t = t.Without(late.Blocked())
	}
	t = t.Without(late.Parked())

	blocked := t.Blocked()
	if len(blocked) == 0 || len(t.AtWork()) > 0 {
		return false
	}
	// A parked task may be a holder that waits on a timer, unless it started a
	// blocked one, or is a handler that can be waiting for a blocked worker.
	parents := blocked.Parents()
	parked := t.Parked().WhereID(func(id int64) bool { return !parents[id] })
	return len(parked) == 0 || len(parked.Lacking(Handler)) == 0 && len(blocked.With(Handler)) == 0 && parked.Count() <= blocked.Count()
}

// Lasting drops the background tasks that come and go. Whatever holds up a
// blocked task has been busy in every earlier dump that shows it blocked there.
func (t Tasks) Lasting(history []Tasks) Tasks {
	lasting := t
	for _, then := range history {
		if slices.ContainsFunc(t.Blocked(), func(g *Group) bool {
			return len(then.Blocked().Where(func(was *Group) bool { return was.Site() == g.Site() }).AlsoIn(Tasks{g})) > 0
		}) {
			lasting = lasting.AlsoIn(then)
		}
	}
	return lasting
}

// Saturated keeps those of the busy tasks that leave the dump's server no thread for another request: an event
// loop that is held up, or the handlers in a pool with no idle worker. A request that comes then is on no stack.
func (t Tasks) Saturated(d *Dump) Tasks {
	spare := map[string]bool{"": true}
	for _, g := range d.Tasks.Doing(Housekeeping) {
		spare[g.Pool] = true
	}
	return t.Where(func(g *Group) bool { return g.Is(EventLoop) || g.Is(Handler) && !spare[g.Pool] })
}

// Parents is the set of the ids of the tasks that started these.
func (t Tasks) Parents() map[int64]bool {
	parents := map[int64]bool{}
	for _, g := range t {
		for _, id := range g.Parents {
			parents[id] = true
		}
	}
	return parents
}
