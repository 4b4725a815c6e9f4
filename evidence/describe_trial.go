package evidence

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// shownText is how much of a statement a sentence quotes.
const shownText = 72

// Short is the point's text without a long list of columns, which would hide a query's table.
func (p Point) Short() string {
	if at := selectedColumns().FindStringSubmatchIndex(p.Text); at != nil && at[3]-at[2] > shownText/3 {
		return p.Text[:at[2]] + "…" + p.Text[at[3]:]
	}
	return p.Text
}

var selectedColumns = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^select ([^()]*?) from `) })

// Quoted is the start of the point's text.
func (p Point) Quoted() string {
	if runes := []rune(p.Short()); len(runes) > shownText {
		return `"` + string(runes[:shownText-1]) + `…"`
	}
	return `"` + p.Short() + `"`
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

// SecondName tells the second request of a race from the first.
func (s Script) SecondName() string {
	switch {
	case s.SameKey:
		return s.Other + ", same key"
	case s.Other == s.Request:
		return s.Other + " again"
	}
	return s.Other
}

var strikes = map[Fault]string{
	Fails:     "this fails",
	ReplyLost: "this takes effect, and its reply is lost",
	HangUp:    "the client hangs up here",
	Kill:      "the service is killed just after this",
	Hangs:     "this is never answered",
	StaysDown: "this keeps failing",
	Hold:      "held until now",
	BothRead:  "held until now",
}

// Befell says what the driver or the server did to one of the trial's points. It is empty for most.
func (t *Trial) Befell(p Point) string {
	var all []string
	if p.Struck {
		all = append(all, strikes[t.Fault])
	}
	if p.Blocked {
		all = append(all, "waits for the other's lock")
	}
	if p.Error == Deadlock {
		all = append(all, "ended to break a deadlock")
	} else if p.Error != "" && (!p.Struck || t.Fault != Fails) {
		all = append(all, "refused with SQLSTATE "+p.Error)
	}
	return strings.Join(all, "; ")
}

// Sentence says what the driver did and what came of it.
func (t *Trial) Sentence() string {
	return fmt.Sprintf("When %s: %s.", t.Action(), strings.Join(t.Outcomes(), "; "))
}

// Outcomes says in order what came of the trial.
func (t *Trial) Outcomes() []string {
	var answers []string
	for _, reply := range t.Replies {
		answers = append(answers, reply.Told())
	}
	if len(answers) == 0 {
		return t.Aftermath()
	}
	return t.Aftermath(fmt.Sprintf("%s, leaving %s", strings.Join(answers, " and "), t.State))
}

// Aftermath adds to a list what came of the trial besides its replies and its state.
func (t *Trial) Aftermath(all ...string) []string {
	add := func(seen bool, format string, args ...any) {
		if seen {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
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

// Told is Answer, also for a client that left before the reply.
func (e Exchange) Told() string {
	if e.Outcome == HungUp && e.Status == 0 {
		return "no reply"
	}
	return e.Answer()
}

func (r *Retries) String() string {
	if r.Count == 1 {
		return r.Last.Told()
	}
	return fmt.Sprintf("%s at try %d, after %s", r.Last.Told(), r.Count, r.Took)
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
