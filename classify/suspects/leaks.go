package suspects

import (
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence/stacks"
)

// How many alike make a pattern: several where there is some other sign, many
// where there is none.
const (
	several = 3
	many    = 5
)

const checkGrowth = "A leak grows with each request and stays when the traffic stops."

// producers finds goroutines that are blocked on a send which nobody takes.
func producers(s *scene) (leads []lead) {
	consuming := map[string]bool{}
	for _, m := range s.members {
		if _, working := executorCauses[m.activity]; working && m.busy() && !m.main {
			consuming[packageOf(m.site.Func)] = true
		}
	}
	senders := filter(s.unexplained(stacks.Sending), func(m *member) bool { return !m.handling && !m.main })
	for _, same := range partition(senders, bySite) {
		n, orphans := count(same), sum(same, s.orphans)
		l := lead{cause: diagnosis.ProducerLeftBlocked, role: Leaked, at: same[0].site, waiters: same, weight: likely, check: checkGrowth}
		l.why = fmt.Sprintf("Nobody takes what %s would send%s", goroutines(n), lasting(same))
		// While somebody nearby is at work, blocked senders are back-pressure.
		switch backPressure := consuming[packageOf(l.at.Func)]; {
		case strings.Contains(same[0].State, "(leaked)"):
			l.proof = &proof{
				summary:  fmt.Sprintf("The garbage collector found that nobody can reach the channel that blocks %s.", goroutines(n)),
				ruledOut: []diagnosis.Rival{},
			}
		case orphans >= several || orphans > 0 && (anyStuck(same) || orphans > 1 && !backPressure):
			l.why += fmt.Sprintf("; for %d, the goroutine or request that started them has ended", orphans)
		case minutes(same) > 0 && n > 1, gain(trend(same)) >= several, n >= many && !backPressure:
		default:
			continue
		}
		l.why += "."
		leads = append(leads, l)
	}
	return leads
}

// bodies finds client connections whose response nobody reads or closes.
func bodies(s *scene) []lead {
	loops := s.unexplained(stacks.HoldingBody)
	readers := s.all(func(m *member) bool {
		return m.busy() && m.calls("net/http.(*bodyEOFSignal).Read", "net/http/httputil.(*ReverseProxy).", "io.copyBuffer")
	})
	unread := count(loops) - count(readers)
	if unread < 1 || unread < several && !anyStuck(loops) {
		return nil
	}
	return []lead{{
		cause: diagnosis.HTTPConnectionLeak, role: Leaked, at: loops[0].site, waiters: loops, weight: likely, check: checkGrowth,
		why: fmt.Sprintf("Nobody is reading the response body on %s%s. Stacks do not show the caller: look for a missing Body.Close.",
			plural(unread, "client connection"), lasting(loops)),
	}}
}

// parkedHandlers finds handlers that wait on for a client that has gone.
func parkedHandlers(s *scene) (leads []lead) {
	handlers := filter(s.unexplained(stacks.Receiving, stacks.Sending, stacks.Unknown, stacks.Sleeping), func(m *member) bool { return m.handling })
	if len(handlers) == 0 {
		return nil
	}
	unwatched := s.unwatchedHandlers()
	for _, same := range partition(handlers, bySite) {
		n, gone := count(same), min(count(same), sum(same, unwatched))
		l := lead{
			cause: diagnosis.DisconnectNotNoticed, role: Leaked, at: same[0].site, waiters: same, weight: likely,
			check: "Count the process's sockets in CLOSE_WAIT, and see whether that line waits on the request's context.",
			why:   fmt.Sprintf("It has %s %s%s", plural(n, "request"), same[0].activity, lasting(same)),
		}
		switch {
		case gone >= several || gone > 0 && (anyStuck(same) || gone > 1 && gone == n):
			l.why += fmt.Sprintf("; for %d the server no longer watches the connection, as when the client has left.", gone)
		case minutes(same) > 0 && (same[0].State != "select" || !same[0].isConnection()):
			l.why, l.weight = l.why+".", broad
		default:
			continue
		}
		leads = append(leads, l)
	}
	return leads
}

// unwatchedHandlers returns a count of a group's handlers that lack the
// goroutine with which an HTTP/1 server notices a disconnect. It ends when the
// client leaves, though it also never starts while a request's body is unread.
func (s *scene) unwatchedHandlers() func(*member) int {
	watchers := s.all(func(m *member) bool {
		return m.calls("net/http.(*connReader).backgroundRead", "net/http.(*connReader).startBackgroundRead")
	})
	requests := s.all(func(m *member) bool { return m.calls("net/http.serverHandler.ServeHTTP") && m.isConnection() })
	missing := max(0, count(requests)-count(watchers))
	watched := map[int64]bool{}
	for _, w := range watchers {
		for _, id := range w.Parents {
			watched[id] = true
		}
	}
	return func(m *member) (n int) {
		switch {
		case s.Dump.Truncated || !m.isConnection():
			return 0
		case len(m.IDs) == 0 || watched[0]: // the form does not name parents
			return min(m.Count, missing)
		}
		for _, id := range m.IDs {
			n += rank(!watched[id])
		}
		return n
	}
}

// stalledHandlers finds requests that have waited for minutes on something outside.
func stalledHandlers(s *scene) (leads []lead) {
	stalled := filter(s.unexplained(stacks.RoundTrip, stacks.Querying, stacks.Joining), func(m *member) bool { return m.handling && m.Minutes > 0 })
	for _, same := range partition(stalled, bySite) {
		leads = append(leads, lead{
			cause: diagnosis.HealthStarved, role: Waiter, at: same[0].site, waiters: same, weight: broad,
			why:   fmt.Sprintf("It has %s %s%s.", plural(count(same), "request"), same[0].activity, lasting(same)),
			check: "Find what that call waits for, and whether it has a timeout.",
		})
	}
	return leads
}

// growth finds what only ever grew from dump to dump, and fits no other rule.
func growth(s *scene) (leads []lead) {
	if s.compared < 2 {
		return nil
	}
	parked := s.unexplained(stacks.Receiving, stacks.Unknown, stacks.Joining, stacks.InputOutput, stacks.Sleeping)
	for _, same := range partition(filter(parked, func(m *member) bool { return !m.handling }), bySite) {
		counts := trend(same)
		// Where ids show that the earlier ones have ended, it is load.
		turnover := s.previous != nil && same[0].activity != stacks.Sleeping && unmoved(same) < counts[len(counts)-2]
		if gain(counts) < many || counts[0] == 0 && len(counts) == 2 || turnover {
			continue
		}
		leads = append(leads, lead{
			cause: diagnosis.LeakAfterDisconnect, role: Leaked, at: same[0].site, waiters: same, weight: broad, check: checkGrowth,
			why: fmt.Sprintf("Goroutines %s here grew from dump to dump: %s.", same[0].activity, series(counts)),
		})
	}
	return leads
}
