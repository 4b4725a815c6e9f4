package harness

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

const (
	// shortestSecret keeps an id such as 1 from being masked wherever a 1 stands.
	shortestSecret = 8
	// replyLead parts an error from the reply that it quotes, which stays out of the bundle.
	replyLead = "; its reply begins:\n    "
)

// preparation is what the one whole run of Target.Before left.
type preparation struct {
	session *session
	// signIns are the steps that gave credentials.
	signIns []signIn
}

type signIn struct {
	step int
	// cookies are the names of those that it changed.
	cookies []string
}

// SignIn runs the commands of the target's variables against this instance. The first instance then
// gets all of Target.Before. A later one inherits what that kept, and repeats only the steps that sign in.
func (in *Instance) SignIn() {
	h := in.harness
	if h.before.session != nil {
		in.signedIn.CompareAndSwap(nil, h.before.session)
		in.SignInAgain()
		return
	}
	s := in.session()
	in.runVars(s)
	for i := 0; i < len(h.Target.Before) && h.Err() == nil; i++ {
		cookies, err := in.runStep(i, s)
		h.Fail(err)
		if len(cookies) > 0 || h.keepsCredential(h.Target.Before[i]) {
			h.before.signIns = append(h.before.signIns, signIn{i, cookies})
		}
	}
	h.before.session = s
	in.signedIn.Store(s)
}

// SignInAgain runs the commands of the target's variables and the steps of Target.Before that sign in.
// A step that now fails, as a second registration does, leaves what it gave before.
func (in *Instance) SignInAgain() {
	h, old, s := in.harness, in.session(), in.session()
	in.runVars(s)
	// Many services refuse even a login that carries stale credentials.
	clear(s.cookies)
	for _, again := range h.before.signIns {
		for name := range h.Target.Before[again.step].Keep {
			if h.sentInHeader(name) {
				delete(s.kept, name)
			}
		}
	}
	for _, again := range h.before.signIns {
		if _, err := in.runStep(again.step, s); err != nil {
			restore(s.kept, old.kept, slices.Collect(maps.Keys(h.Target.Before[again.step].Keep)))
			restore(s.cookies, old.cookies, again.cookies)
		}
	}
	in.signedIn.Store(s)
}

func restore(to, from map[string]string, names []string) {
	for _, name := range names {
		if value, ok := from[name]; ok {
			to[name] = value
		}
	}
}

func (in *Instance) runVars(s *session) {
	h := in.harness
	for _, v := range h.Target.Vars {
		if v.Command == nil || h.Err() != nil {
			continue
		}
		command := h.helper("vars."+v.Name, v.Command, s.with(in.values), h.Target.StartTimeout)
		command.printsSecret = true
		value, err := h.run(h.ctx, command)
		if err == nil && (value == "" || strings.ContainsAny(value, "\r\n")) {
			err = fmt.Errorf("the command for vars.%s must print one line: the value", v.Name)
		}
		h.Fail(err)
		if !v.Public {
			h.redactor.Secret(v.Name, value)
		}
		s.vars[v.Name] = value
	}
}

// runStep sends one step of Target.Before and adds what it gives to the session. It returns the cookies that changed.
func (in *Instance) runStep(i int, s *session) (cookies []string, err error) {
	h, step := in.harness, in.harness.Target.Before[i]
	// A step has a key of its own, and the same one on every database, so that starting states are alike.
	key := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, "before ", i))
	p := in.Send(Request{Role: evidence.RoleBefore, Request: step.Request, OwnKey: key.String(), Unkept: h.before.session != nil, session: s})
	e := p.Await(h.Target.StartTimeout).HTTP
	what := fmt.Sprintf("before, step %d: %s", i+1, e.Request())
	if e.Outcome != evidence.Replied || e.Status >= http.StatusBadRequest || e.Means == evidence.Failure {
		return nil, fmt.Errorf("%w%s", in.explain("%s did not succeed (%s)", what, e.Answer()), p.quote())
	}
	cookies = h.keepCookies(p.reply, s)
	if err := h.keepValues(step, p.reply, s); err != nil {
		return nil, fmt.Errorf("%s answered %d, but %w%s", what, e.Status, err, p.quote())
	}
	return cookies, nil
}

// keepValues looks for all the values even if one is missing, so that the others are masked in the error.
func (h *Harness) keepValues(step target.Before, r reply, s *session) (missing error) {
	for _, name := range slices.Sorted(maps.Keys(step.Keep)) {
		value, err := r.find(step.Keep[name])
		if err != nil {
			missing = cmp.Or(missing, fmt.Errorf("%s cannot be kept, as %w", name, err))
			continue
		}
		s.kept[name] = value
		h.hideKept(name, value, h.sentInHeader(name))
	}
	return missing
}

func (h *Harness) keepCookies(r reply, s *session) (changed []string) {
	for _, c := range r.cookies() {
		value := c.Value
		if c.Quoted {
			value = `"` + value + `"`
		}
		switch expired := c.MaxAge < 0 || c.MaxAge == 0 && !c.Expires.IsZero() && c.Expires.Before(time.Now()); {
		case expired:
			delete(s.cookies, c.Name)
		case value != s.cookies[c.Name]:
			s.cookies[c.Name], changed = value, append(changed, c.Name)
			h.hideKept(c.Name, c.Value, true)
		}
	}
	return changed
}

func (h *Harness) hideKept(name, value string, secret bool) {
	if secret && len(value) >= shortestSecret {
		h.redactor.Secret(name, value)
	} else {
		h.redactor.HideSetting(name, value)
	}
}

// keepsCredential counts a form's hidden token as one, since it goes with the session.
func (h *Harness) keepsCredential(step target.Before) bool {
	for name, source := range step.Keep {
		if h.sentInHeader(name) || strings.HasPrefix(strings.ToLower(source), "input:") {
			return true
		}
	}
	return false
}

func (h *Harness) sentInHeader(name string) bool {
	return strings.Contains(fmt.Sprint(h.Target.AllHeaders()), "${"+name+"}")
}

// quote ends an error message with the start of the reply, if there is one.
func (p *Pending) quote() string {
	if excerpt := p.Excerpt(); excerpt != "" {
		return replyLead + excerpt
	}
	return ""
}
