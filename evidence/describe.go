package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Describe says in one line what was observed, and draws no conclusion.
func (o *Observation) Describe() string {
	switch o.Kind() {
	case KindHTTP:
		return fmt.Sprintf("%s%s → %s", o.HTTP.Request(), o.HTTP.connection(), o.HTTP.result(o.Took()))
	case KindCall:
		return fmt.Sprintf("the dependency got %s %s%s", o.Call.Method, o.Call.Path, forKey(o.Call.Key))
	case KindEvent:
		return o.Event.describe(o.Instance)
	case KindStacks:
		return "stacks of " + Counted(o.Stacks.Dump.Tasks)
	case KindRows:
		return Plural(o.Rows.Count, "row") + forKey(o.Rows.Key) + o.Rows.describeMoves()
	case KindSessions:
		return tally("database session", o.Sessions.List, Session.status)
	case KindDescriptors:
		return tally("open descriptor", o.Descriptors.List, func(d Descriptor) string { return string(d.Kind) })
	case KindSockets:
		return tally("TCP socket", o.Sockets.List, func(s Socket) string { return strings.TrimSpace(s.State + " " + s.Peer) })
	case KindCPU:
		return fmt.Sprintf("%.0f ms of CPU time used so far", float64(o.CPU.Used))
	case KindFiles:
		return o.Files.describe()
	case KindProcesses:
		return tally("live process", o.Processes.List, Process.role)
	case KindCounters:
		return o.Counters.describe()
	case KindSettings:
		return o.Settings.describe()
	case KindLog:
		return fmt.Sprintf("output of instance %d: %s", o.Instance, Plural(strings.Count(string(o.Log.Text), "\n"), "line"))
	case KindExit:
		return fmt.Sprintf("the process started as instance %d %s", o.Instance, o.Exit)
	case KindGap:
		return fmt.Sprintf("not observed: %s (%s)", o.Gap.What, o.Gap.Why)
	case KindPlan:
		return o.Plan.describe()
	case KindTrial:
		return o.Trial.describe()
	}
	return "unknown observation"
}

// Request is the request line, with the key's number if one was sent.
func (e *Exchange) Request() string {
	return e.Method + " " + strings.ReplaceAll(e.Path, "${KEY}", "…") + forKey(e.Key)
}

// Answer is the status, or else the outcome.
func (e *Exchange) Answer() string {
	if e.Means == Failure && e.Status < 400 {
		return fmt.Sprint(e.Status, " with an error")
	}
	if e.Status != 0 {
		return fmt.Sprint(e.Status)
	}
	return map[Outcome]string{Refused: "connection refused", Dropped: "connection dropped", GaveUp: "no reply"}[e.Outcome]
}

func (e *Exchange) connection() string {
	switch {
	case e.Reused:
		return " (reused connection)"
	case e.KeepAlive:
		return " (keep-alive)"
	}
	return ""
}

func (e *Exchange) result(took Millis) string {
	switch {
	case e.Outcome == HungUp:
		return fmt.Sprintf("%d, hung up after %d bytes", e.Status, e.Bytes)
	case e.Outcome == Refused:
		return e.Answer()
	case e.Status != 0 && e.Outcome == Dropped:
		return fmt.Sprintf("%d, cut off after %s", e.Status, took)
	case e.Status != 0 && e.Outcome == GaveUp:
		return fmt.Sprintf("%d, still open after %s", e.Status, took)
	}
	return fmt.Sprintf("%s after %s", e.Answer(), took)
}

func (e *Event) describe(instance int) string {
	switch e.Action {
	case Started:
		return fmt.Sprintf("instance %d is listening", instance)
	case Held:
		return "writes are held by a table lock"
	case Released:
		return "the lock is released"
	case Terminated:
		return fmt.Sprintf("%s to instance %d, which has %s", e.SignalName(), instance, e.Span)
	case Killed:
		return fmt.Sprintf("SIGKILL to what is left of instance %d", instance)
	case Routed:
		return fmt.Sprintf("traffic is routed to instance %d", instance)
	case Retired:
		return fmt.Sprintf("instance %d is retired; traffic reaches it for %s more", instance, e.Span)
	case UpstreamSlow:
		return fmt.Sprintf("the dependency now takes %s", e.Span)
	case UpstreamDown:
		return "the dependency now fails"
	case Loaded:
		return Plural(e.Count, "slow request") + " at once"
	case Disconnected:
		return Plural(e.Count, "more stream") + " opened and left"
	case Repeated:
		return Plural(e.Count, "more request") + " completed"
	case KeptOpen:
		return fmt.Sprintf("instance %d has not closed %s", instance, Plural(e.Count, "idle keep-alive connection"))
	case NoEffect:
		return fmt.Sprintf("no effect%s came within %s", forKey(e.Key), e.Span)
	case Rescued:
		return "the driver clears away any leftovers, so later samples cannot show a leak"
	}
	return string(e.Action)
}

func (e *Exit) String() string {
	if e.Signal != "" {
		return "ended by " + e.Signal
	}
	return fmt.Sprintf("exited with %d", e.Code)
}

func (s Session) status() string {
	if s.WaitType == "Lock" {
		return "waiting for a lock"
	}
	return cmp.Or(s.State, "hidden")
}

func (p Process) role() string {
	role := "a descendant"
	if p.Main {
		role = "started by the driver"
	}
	if p.Unreaped {
		role = "ended, not reaped"
	}
	if p.Listens {
		role += ", listening"
	}
	return p.Name + " (" + role + ")"
}

func (f *Files) describe() string {
	if !f.RemovedOnExit {
		return Plural(len(f.Names), "temporary file")
	}
	if len(f.Names) == 0 {
		return "no file is there that should go on exit"
	}
	return "on disk now, and meant to go on exit: " + strings.Join(f.Names, ", ")
}

func (c *Counters) describe() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, c.Values[name]))
	}
	return "the service claims " + cmp.Or(strings.Join(parts, " "), "nothing")
}

func (s *Settings) describe() string {
	return fmt.Sprintf("limit given: file %s, environment %s, flag %s", s.File, cmp.Or(s.Environment, "empty"), cmp.Or(s.Flag, "absent"))
}

func forKey(key int) string {
	if key == 0 {
		return ""
	}
	return fmt.Sprintf(" for key %d", key)
}

// tally gives, for example, "3 database sessions: 2 active, 1 idle".
func tally[T any](noun string, list []T, label func(T) string) string {
	counts := map[string]int{}
	for _, item := range list {
		counts[label(item)]++
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[name], name))
	}
	return strings.TrimSuffix(Plural(len(list), noun)+": "+strings.Join(parts, ", "), ": ")
}

// Plural counts a regular noun: "1 row", "2 rows".
func Plural(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Series gives counts as "10 -> 20 -> 35".
func Series(counts []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(counts), "[]"), " ", " -> ")
}

// describeMoves names the total that has moved furthest, if that is further than one write moves it and its rows do not show as much.
func (r *Rows) describeMoves() (text string) {
	most := max(1, r.Count)
	for _, name := range slices.Sorted(maps.Keys(r.Moved)) {
		if times := r.Moved[name]; times > most {
			most, text = times, fmt.Sprintf("; %s changed as by %d writes", strings.ReplaceAll(name, "/", "."), times)
		}
	}
	return text
}
