package target

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Expand replaces each ${NAME} for which lookup has a value. Everything else,
// such as a shell's $1, stays as it is, and values are not expanded again.
func Expand(s string, lookup func(name string) (string, bool)) string {
	var b strings.Builder
	for {
		before, rest, opened := strings.Cut(s, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return b.String() + s
		}
		b.WriteString(before)
		if value, ok := lookup(name); ok {
			b.WriteString(value)
			s = after
		} else {
			b.WriteString("${")
			s = rest
		}
	}
}

// IsPort reports whether ${name} stands for a further free port. A name to
// which the target gives a value of its own does not.
func (t *Target) IsPort(name string) bool {
	value, inEnv := t.Env[name]
	return portName.MatchString(name) && (!inEnv || value == "${"+name+"}") &&
		!slices.ContainsFunc(t.Vars, func(v Var) bool { return v.Name == name })
}

var portName = regexp.MustCompile(`^PORT_\w+$`)

// PortsIn lists the further ports that the texts name.
func (t *Target) PortsIn(texts ...string) []string {
	var names []string
	for _, text := range texts {
		Expand(text, func(name string) (string, bool) {
			if t.IsPort(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
			return "", false
		})
	}
	return names
}

// PortsOf lists the further ports that one of Services names, in its command or in a template that the command names.
func (t *Target) PortsOf(service string) []string {
	command := strings.Join(t.Services[service], " ")
	texts := []string{command}
	for name, text := range t.Templates {
		if strings.Contains(command, "/"+name) {
			texts = append(texts, text)
		}
	}
	return t.PortsIn(texts...)
}

// Ports lists the further ports that the target names anywhere.
func (t *Target) Ports() []string {
	texts := []string{fmt.Sprint(t.Start, t.Env, t.Templates, t.Migrate, t.Setup, t.Services, t.Vars, t.Headers, t.RemovedOnExit)}
	for _, request := range t.requests() {
		texts = append(texts, fmt.Sprint(*request))
	}
	if t.Write != nil {
		texts = append(texts, t.Write.ChangedBody)
	}
	return t.PortsIn(texts...)
}
