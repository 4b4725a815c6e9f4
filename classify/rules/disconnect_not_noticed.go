package rules

import (
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// DisconnectNotNoticed shows as handlers that outlive their clients. They explain what they still have open.
const DisconnectNotNoticed diagnosis.Cause = "disconnect-not-noticed"

var disconnectNotNoticed = &Rule{
	Cause:    DisconnectNotNoticed,
	Doc:      "The handler never learns that its client has gone.",
	Repair:   "Wait on the request's context as well as on the next event.",
	Explains: symptoms(promises.KeptHandlers),
	Suspect:  suspectDeafHandlers,
	Prove: func(p *Pass) *Finding {
		u := p.Usage
		// The handlers of refused rounds may be parked too, but as victims.
		parked := u.Handlers.Tasks.AlsoIn(u.Rounds[u.Served].Stacks.Stacks.Dump.Tasks)
		f := p.found("The clients have gone, and %d of their handlers have not returned.", parked.Count()).
			Showing(u.Handlers.Last, parked).From(u.Sockets.Last.If(u.Sockets.Grows)).At(parked).
			Not(LeaseNotReleased, "the handlers never returned, so no release was skipped", u.Handlers.Last)
		p.ties(promises.KeptSockets)
		p.ties(promises.KeptSessions)
		p.ties(promises.KeptTasks)
		return f.Hence(p.ties(promises.KeptOpenFiles), "They hold %s.", u.OpenFiles).
			Hence(p.ties(promises.KeptTransactions), "They hold %s.", u.Transactions).
			Hence(p.ties(promises.KeptProcesses), "Their child processes are left too.").
			Hence(p.ties(promises.KeptBodies), "They hold %s.", u.Bodies).
			Hence(p.ties(promises.Refuses), "Later %ss are refused.", u.Taker)
	},
}

func suspectDeafHandlers(s *facts.Stacks) (suspects []Suspect) {
	handlers := s.Unexplained.With(stacks.Handler).Doing(stacks.Receiving, stacks.Sending, stacks.Unknown, stacks.Sleeping, stacks.Joining)
	if len(handlers) == 0 {
		return nil
	}
	unwatched := unwatchedHandlers(s)
	for _, same := range handlers.BySite() {
		n, gone := same.Count(), min(same.Count(), same.Sum(unwatched))
		suspect := Suspect{
			At: same[0].Site(), Role: diagnosis.Leaked, Waiters: same, Weight: likely,
			Why: fmt.Sprintf("It has %s %s%s; for %d the server no longer watches the connection, as when the client has left.",
				requests(same), same[0].Doing(), s.Lasting(same...), gone),
			Check: "Count the process's sockets in CLOSE_WAIT, and see whether that line waits on the request's context.",
		}
		if gone < several && (gone == 0 || !s.Stuck(same...) && (gone == 1 || gone < n)) || s.Awaited(same[0]) == facts.Result {
			continue
		}
		if root := s.Root(same[0]); root.AtWork() && root != same[0] {
			suspect.At, suspect.Role, suspect.Holders = root.Site(), diagnosis.Holder, stacks.Tasks{root}
			suspect.Why = fmt.Sprintf("It is %s%s, for %s. That function has %s", root.Doing(), inCall(root), same[0].Site().Name(), strings.TrimPrefix(suspect.Why, "It has "))
		}
		suspects = append(suspects, suspect)
	}
	return suspects
}

// unwatchedHandlers counts a group's handlers that lack the task with which an HTTP/1 server notices a
// disconnect. That task ends when the client leaves, though it also never starts while a request's body is unread.
func unwatchedHandlers(s *facts.Stacks) func(*stacks.Group) int {
	watchers := s.Tasks.With(stacks.WatchesClient)
	watched, missing := watchers.Parents(), max(0, s.Tasks.With(stacks.InRequest).With(stacks.Connection).Count()-watchers.Count())
	return func(g *stacks.Group) int {
		switch {
		case s.Truncated || !g.Is(stacks.Connection):
			return 0
		case len(g.IDs) == 0 || watched[0]: // The form does not name parents.
			return min(g.Count, missing)
		}
		return stacks.Tasks{g}.WhereID(func(id int64) bool { return !watched[id] }).Count()
	}
}
