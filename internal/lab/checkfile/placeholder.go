package checkfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/internal/spelling"
)

// scope is how much is known when a text is filled in.
type scope int

const (
	beforeAnything scope = iota
	inProcess
	inSignIn
	inRequest
	// inShell leaves an unknown name to the shell, or to whatever reads a template.
	inShell
)

var (
	databaseNames = []string{"DATABASE_URL", "DB_HOST", "DB_PORT", "DB_USER", "DB_PASSWORD", "DB_NAME"}
	builtIn       = append([]string{"PORT", "ADMIN_PORT", "TMPDIR", "UPSTREAM_URL", "KEY"}, databaseNames...)
)

// use is a text in which placeholders may stand.
type use struct {
	at    value
	text  string
	scope scope
	// step counts from 1 the step of before that the text is in, if any.
	step int
}

// precedes reports whether the text is needed by the time that a step of before is sent.
func (u use) precedes(step int) bool {
	key, rest, _ := strings.Cut(u.at.path, ".")
	return u.step > 0 && u.step <= step || (key == "health" || key == "ready") && !strings.HasPrefix(rest, "headers")
}

// template notes a text for checkPlaceholders, and returns it.
func (v value) template(text string, where scope) string {
	if strings.Contains(text, "$") {
		v.uses = append(v.uses, use{at: v, text: text, scope: where})
	}
	return text
}

// checkPlaceholders refuses a name that will have no value where it stands, and returns the names in use.
func (r *reader) checkPlaceholders(t *target.Target) map[string]bool {
	earliest := map[string]scope{}
	known := slices.Clone(builtIn)
	for _, u := range r.uses {
		known = append(known, t.PortsIn(u.text)...)
	}
	slices.Sort(known[len(builtIn):])
	known = slices.Compact(known)
	for _, name := range known {
		earliest[name] = inProcess
	}
	earliest["KEY"] = inRequest
	for _, v := range t.Vars {
		if known, earliest[v.Name] = append(known, v.Name), inProcess; v.Command != nil {
			earliest[v.Name] = inSignIn
		}
	}
	keptBy := map[string]int{}
	for i, step := range slices.Backward(t.Before) {
		for _, name := range slices.Sorted(maps.Keys(step.Keep)) {
			known, earliest[name], keptBy[name] = append(known, name), inRequest, i+1
		}
	}

	used := map[string]bool{}
	for _, u := range r.uses {
		target.Expand(u.text, func(name string) (string, bool) {
			used[name] = true
			from, defined := earliest[name]
			nearest, near := spelling.Nearest(name, known)
			switch {
			case u.scope == inShell:
			case !defined && near:
				u.at.fail("${%s} is unknown; did you mean ${%s}?", name, nearest)
			case !defined && isName(name):
				u.at.fail("${%s} is unknown; to pass a variable of your own, add  vars: {%[1]s: {env: %[1]s}}", name)
			case keptBy[name] > 0 && u.precedes(keptBy[name]):
				u.at.fail("${%s} has no value yet at this point; step %d of before keeps it", name, keptBy[name])
			case u.scope < from:
				u.at.fail("${%s} has no value yet at this point", name)
			}
			return "", false
		})
		for _, name := range known {
			if _, after, bare := strings.Cut(u.text, "$"+name); bare && (after == "" || !isName("_"+after[:1])) {
				if used[name] = true; u.scope != inShell {
					u.at.fail("write $%s as ${%[1]s}", name)
				}
			}
		}
	}
	return used
}

func isName(s string) bool {
	return s != "" && (s[0] < '0' || s[0] > '9') && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}
