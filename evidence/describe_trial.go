package evidence

import (
	"fmt"
	"slices"
	"strings"
)

// shownText is how much of a statement a sentence quotes.
const shownText = 72

// Quoted is the start of the point's text.
func (p Point) Quoted() string {
	if runes := []rune(p.Text); len(runes) > shownText {
		return `"` + string(runes[:shownText-1]) + `…"`
	}
	return `"` + p.Text + `"`
}

// StruckPoint is where the fault was injected. It is nil for a trial without one.
func (t *Trial) StruckPoint() *Point {
	if i := slices.IndexFunc(t.Points, func(p Point) bool { return p.Struck }); i >= 0 {
		return &t.Points[i]
	}
	return nil
}

// Action says what the driver did, as in `"commit" fails`.
func (t *Trial) Action() string {
	at := fmt.Sprint("point ", t.Point)
	if p := t.StruckPoint(); p != nil {
		at = p.Quoted()
	}
	other := t.Other
	if t.SameKey {
		other = "a repeat with the same key"
	}
	return map[Fault]string{
		Clean:     "a clean run of " + t.Request,
		Serial:    t.Request + ", and then " + other,
		Fails:     at + " fails",
		ReplyLost: at + " takes effect, and its reply is lost",
		HangUp:    "the client hangs up at " + at,
		Kill:      "the service is killed just after " + at,
		Hangs:     at + " is never answered",
		StaysDown: at + " keeps failing",
		Restart:   "every database connection is cut at rest",
		Hold:      t.Request + " is held before " + at + " while " + other + " runs",
		BothRead:  t.Request + " and " + other + " both read before either writes",
	}[t.Fault]
}

// Outcomes says in order what came of the trial.
func (t *Trial) Outcomes() []string {
	var answers []string
	for _, reply := range t.Replies {
		answers = append(answers, reply.told())
	}
	var all []string
	add := func(seen bool, format string, args ...any) {
		if seen {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	add(len(answers) > 0, "%s, leaving %s", strings.Join(answers, " and "), t.State)
	add(t.Injected > 1, "that was injection %d", t.Injected)
	add(slices.ContainsFunc(t.Points, func(p Point) bool { return p.Error == Deadlock }), "the server broke a deadlock")
	if o := t.Outage; o != nil {
		add(t.Fault == StaysDown, "the dependency got %s", Plural(o.Calls, "call"))
		add(t.Fault == StaysDown && o.Calls > 1, "they came as little as %s apart", o.Pause)
		add(t.Fault == Hangs && o.GaveUp, "the service let go of the call after %s", o.Waited)
		add(t.Fault == Hangs && !o.GaveUp, "the service was still waiting after %s", o.Waited)
	}
	add(t.Exit != nil, "the service %s", t.Exit)
	if r := t.Retry; r != nil {
		add(true, "the retry got %s, leaving %s", r, r.State)
	}
	add(len(t.Open) > 0, "%s stayed open", Plural(len(t.Open), "transaction"))
	add(t.Locks > 0, "%s stayed held", Plural(t.Locks, "advisory lock"))
	add(t.Abandoned > 0, "%s stayed open and unused", Plural(t.Abandoned, "connection"))
	add(t.Next != nil && (!t.Next.Last.OK() || t.Fault == Restart), "the next clean request got %s", t.Next)
	return all
}

func (e Exchange) told() string {
	if e.Outcome == HungUp && e.Status == 0 {
		return "no reply"
	}
	return e.Answer()
}

func (r *Retries) String() string {
	if r.Count == 1 {
		return r.Last.told()
	}
	return fmt.Sprintf("%s at try %d, after %s", r.Last.told(), r.Count, r.Took)
}

func (t *Trial) describe() string {
	name := t.ID()
	if t.Fresh {
		name += ", on a fresh process"
	}
	if !t.Struck && !t.IsReference() {
		return name + ": the point never came"
	}
	return fmt.Sprintf("%s: %s → %s", name, t.Action(), strings.Join(t.Outcomes(), "; "))
}

func (p *Plan) describe() string {
	switch {
	case !p.Reply.OK():
		return fmt.Sprintf("%s (%s) got %s on a clean run", p.Request, p.Reply.Request(), p.Reply.Answer())
	case p.Unfit != "":
		return fmt.Sprintf("%s (%s) %s", p.Request, p.Reply.Request(), p.Unfit)
	}
	return fmt.Sprintf("%s (%s) has %s, for %s", p.Request, p.Reply.Request(), Plural(len(p.Points), "point"), Plural(p.Trials, "trial"))
}
