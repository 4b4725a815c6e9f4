package trial

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/gate"
	"github.com/diaglab/diaglab/driver/undo"
	"github.com/diaglab/diaglab/evidence"
)

var (
	// keyHeader matches a header that names a write even if its value is the same in every run.
	keyHeader = regexp.MustCompile(`(?i)idempot|dedup|request-?id|reference`)
	mayWrite  = regexp.MustCompile(`(?i)^(insert|update|delete|merge)\b`)
)

// maxWrites leaves room in a state for two requests, each done twice.
const maxWrites = undo.MaxWrites / 4

func always(evidence.State) bool { return true }

// learn finds out what the service does at rest, and what each request does.
func (r *replica) learn() {
	r.Step(evidence.StepClean, 0)
	warm, seen := map[*request]evidence.State{}, map[*request][]gate.Point{}
	for _, q := range r.requests {
		warm[q] = r.warmUp(q)
		seen[q] = r.Gate.Points()
		r.learnHeaders()
		r.cleanUp()
	}
	late, noise := r.rest()
	if len(noise) > 0 && !r.startsBusy {
		// Work that was still to do at the start would be done again after every reset.
		r.DB.Adopt()
		r.forget()
		r.startsBusy = true
		clear(r.background)
		r.learn()
		return
	}
	for _, c := range noise {
		for _, changed := range columnsOf(c) {
			r.bookkeeping[changed] = true
		}
	}
	r.forget()
	r.learnBookkeeping(warm)

	// Waiting for work that comes long after a reply is dear, so it is done only where something points to that.
	requests, slow := r.fit(), slices.ContainsFunc(late, r.isUnexplained)
	for {
		var runs evidence.Observations
		unexplained := false
		for _, q := range requests {
			feedsPoller := slices.ContainsFunc(seen[q], func(p gate.Point) bool { return slices.ContainsFunc(p.Writes, r.polls) })
			runs = append(runs, r.firstRun(q, warm[q], slow || feedsPoller), r.secondRun(q))
		}
		for _, q := range requests {
			// The late work of one request may have come during the warm-up of the next.
			unexplained = unexplained || !q.fit() || slices.ContainsFunc(seen[q], func(p gate.Point) bool { return (p.Call || mayWrite.MatchString(p.Text)) && r.isUnexplained(p) })
		}
		if slow || !unexplained {
			r.Keep(runs...)
			break
		}
		slow, r.volatile = true, evidence.Volatile{}
		r.Pause(r.Target.Settle, nil)
		r.forget()
	}
	r.choosePlaces()
	r.knowledge.volatile, r.locks = maps.Clone(r.volatile), r.DB.AdvisoryLocks()
}

// warmUp has each instance prepare its statements and fill its caches.
func (r *replica) warmUp(q *request) (state evidence.State) {
	for side := range r.instances {
		if side > 0 {
			r.forget()
		}
		r.Gate.Watch(nil)
		p := r.ask(q, r.newKey(), side, r.Target.StartTimeout)
		reply := p.Await(0)
		if side > 0 {
			continue
		}
		q.Reply, r.cold = *reply.HTTP, max(r.cold, duration(reply.Took()))
		if refused := r.Target.Search.Refused; !q.Reply.OK() && refused != nil && r.Err() == nil {
			refused(q.Name, strings.TrimSuffix(q.Reply.Answer()+": "+p.Excerpt(), ": "))
		}
		state = r.settle(wait{expected: always, bound: blink})
		if _, whole := r.state(); !whole || writesIn(state) > maxWrites {
			q.Unfit = fmt.Sprintf("writes rows more than %d times", maxWrites)
		}
	}
	return state
}

// cleanUp puts back the starting state after a run that may have left the service in any condition.
func (r *replica) cleanUp() {
	if busy, open := r.sessions(); busy || r.crashed() || open && slices.ContainsFunc(r.Gate.Sessions(), func(s gate.Session) bool { return s.Uncommitted }) {
		r.restart(true)
	} else {
		r.forget()
	}
}

// learnHeaders notes those that the calls of two runs have in common.
func (r *replica) learnHeaders() {
	effects := r.Stub.Effects()
	for _, effect := range effects {
		for name, value := range effect.Headers {
			r.constant[name] = r.constant[name] || r.headers[effect.Route+name] == value && !keyHeader.MatchString(name)
		}
	}
	for _, effect := range effects {
		for name, value := range effect.Headers {
			r.headers[effect.Route+name] = value
		}
	}
}

// rest returns what came after the warm-up, and what the background changes. What comes again and again with no request is the background.
func (r *replica) rest() (late []gate.Point, noise evidence.State) {
	r.Pause(r.Target.Settle*11/10, nil)
	if late = r.Gate.Points(); len(late) == 0 {
		return nil, nil
	}
	r.forget()
	r.Until(2*r.Target.Settle, func() bool {
		times := timesOf(r.Gate.Points())
		return !slices.ContainsFunc(late, func(p gate.Point) bool { return len(times[p.Key]) < 3 })
	})
	for key, times := range timesOf(r.Gate.Points()) {
		r.background[key], r.period = true, max(r.period, cmp.Or(pauseBetween(times, 2), r.Target.Settle))
	}
	noise, _ = r.state()
	return late, noise
}

// timesOf leaves out BEGIN, which says nothing of whose it is.
func timesOf(points []gate.Point) map[string][]time.Time {
	times := map[string][]time.Time{}
	for _, p := range points {
		if !p.Begins {
			times[p.Key] = append(times[p.Key], p.At)
		}
	}
	return times
}

// pauseBetween is the pause that one in n of those between some times stay below, or 0 if there is none.
func pauseBetween(times []time.Time, n int) time.Duration {
	var pauses []time.Duration
	for i := 1; i < len(times); i++ {
		pauses = append(pauses, times[i].Sub(times[i-1]))
	}
	if slices.Sort(pauses); len(pauses) == 0 {
		return 0
	}
	return pauses[len(pauses)/n]
}

func (r *replica) isUnexplained(p gate.Point) bool {
	return !p.Begins && !r.background[p.Key] && !slices.ContainsFunc(r.requests, func(q *request) bool {
		return slices.ContainsFunc(q.points, func(own point) bool { return own.Key == p.Key })
	})
}

func columnsOf(c evidence.Change) []column {
	if c.Operation != evidence.Changed {
		return []column{{c.Table, ""}}
	}
	var columns []column
	for name := range c.Columns {
		columns = append(columns, column{c.Table, name})
	}
	return columns
}

// learnBookkeeping finds what nearly every request writes, a read among them. Of a time, any one such sign is enough.
func (r *replica) learnBookkeeping(states map[*request]evidence.State) {
	writers, times, read := map[column]map[*request]bool{}, map[column]bool{}, map[column]bool{}
	for q, state := range states {
		for _, c := range state.Rows() {
			for _, changed := range columnsOf(c) {
				if writers[changed] == nil {
					writers[changed] = map[*request]bool{}
				}
				writers[changed][q], times[changed] = true, c.Columns[changed.name] == undo.TimeIsSet
				read[changed] = read[changed] || q.Method == http.MethodGet || q.Method == http.MethodHead
			}
		}
	}
	for changed, by := range writers {
		common := len(by) > 1 && 2*len(by) > len(states)
		if common && read[changed] || times[changed] && (common || read[changed] || strings.HasPrefix(strings.ToLower(changed.name), "last")) {
			r.bookkeeping[changed] = true
		}
	}
}

// firstRun finds a request's points and its state. With slow set it allows Target.Settle for each further point.
func (r *replica) firstRun(q *request, warm evidence.State, slow bool) *evidence.Observation {
	quiet := glance
	if slow {
		quiet = max(r.Target.Settle*11/10, 2*r.period)
	}
	o, points := r.cleanRun(q, 0, nil, wait{expected: always, quiet: quiet, bound: quiet})
	// A row that background work looks at may have been on its way through, as in an outbox.
	forgotten := warm.Where(func(c evidence.Change) bool {
		return !o.Trial.State.Touches(c.Table) && !r.polls(c.Table) && slices.ContainsFunc(columnsOf(c), func(c column) bool { return !r.bookkeeping[c] })
	})
	if !q.remembered && (!o.Trial.Replies[0].OK() || len(forgotten) > 0) {
		q.remembered = true
		r.restart(true)
		return r.firstRun(q, warm, slow)
	}
	q.points, q.once, r.once[q] = points, o.Trial.State, o.Trial.State
	return o
}

// secondRun keeps the points that come every time, and shows which values do not.
func (r *replica) secondRun(q *request) *evidence.Observation {
	if r.Target.Pprof != "" {
		r.locate(q)
	}
	o, points := r.cleanRun(q, 1, nil, r.likeOnce(q))
	q.points = slices.DeleteFunc(q.points, func(p point) bool { return !slices.ContainsFunc(points, p.is) })
	for i, p := range q.points {
		q.points[i].changes = p.Call && q.once.Touches(p.Text) || slices.ContainsFunc(p.Writes, func(table string) bool { return q.once.Touches(table) || r.polls(table) })
	}
	r.volatile.Learn(q.once, o.Trial.State)
	q.Unfit = ""
	if reply := o.Trial.Replies[0]; !reply.OK() || !r.oneOf(q.once)(o.Trial.State) {
		q.Unfit = fmt.Sprintf("does not do the same twice from one starting state: it left %s, and then got %s and left %s", q.once, reply.Answer(), o.Trial.State)
	}
	return o
}

// likeOnce waits for as many writes as a clean run makes, whatever their values.
func (r *replica) likeOnce(q *request) wait {
	return wait{expected: func(s evidence.State) bool { return s.Shape() == q.once.Shape() && writesIn(s) >= writesIn(q.once) }, bound: r.convergence(q)}
}

func writesIn(s evidence.State) (n int) {
	for _, c := range s {
		n += max(c.Writes, 1)
	}
	return n
}

// cleanRun runs a request with no fault, and puts the starting state back. The caller keeps the record.
func (r *replica) cleanRun(q *request, side int, look gate.Decider, w wait) (*evidence.Observation, []point) {
	o, t := r.begin(evidence.Script{Request: q.Name, Fault: evidence.Clean})
	r.Gate.Watch(look)
	sent := time.Now()
	reply := r.ask(q, r.newKey(), side, r.Target.StartTimeout).Await(0)
	replied := time.Now()
	t.Replies, t.State = []evidence.Exchange{*reply.HTTP}, r.settle(w)
	points := r.own(r.Gate.Points())
	for i, p := range points {
		points[i].afterReply = p.At.After(replied)
	}
	if r.learning && look == nil {
		r.measure(q, points, sent, replied)
	}
	t.Points = r.shown(points, q)
	r.Complete(o)
	r.reset(q)
	return o, points
}

// measure notes a request's times from a clean run that has settled. A busy machine only adds to them, so the lesser count.
func (r *replica) measure(q *request, points []point, sent, replied time.Time) {
	latency, gap := replied.Sub(sent), time.Nanosecond
	for _, p := range points {
		if p.afterReply {
			q.lag = max(q.lag, p.At.Sub(replied))
		} else {
			gap, sent = max(gap, p.At.Sub(sent)), p.At
		}
	}
	q.latency, q.gap = min(latency, cmp.Or(q.latency, latency)), min(gap, cmp.Or(q.gap, gap))
	_, open := r.sessions()
	r.idlesInTransaction = r.idlesInTransaction || open
	r.learnHeaders()
}

func duration(m evidence.Millis) time.Duration { return time.Duration(m * 1e6) }
