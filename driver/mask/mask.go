// Package mask makes text safe to pass on. All output goes through it before it is cut or stored.
package mask

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/diaglab/diaglab/internal/lazy"
)

const masked = "[masked]"

// Masker hides the values that it is told of. Its zero value is ready, and it is safe for concurrent use.
type Masker struct {
	mu    sync.Mutex
	rules []rule
}

// Hide replaces a value with a mask.
func (m *Masker) Hide(value, mask string) { m.add(rule{value: value, mask: mask}) }

// HideSetting masks a variable's or header's value, unless it is too short to
// be told from ordinary words and its name does not suggest a secret.
func (m *Masker) HideSetting(name, value string) {
	mask := "${" + name + "}"
	if !namesSecret(name) {
		if len(value) >= distinctiveLength {
			m.Hide(value, mask)
		}
		return
	}
	// A service may log the credential without its scheme.
	_, credential, _ := strings.Cut(value, " ")
	if strings.HasSuffix(strings.ToLower(name), "authorization") && !isMask(credential) {
		m.add(credentialRules(credential, mask, "")...)
	}
	if len(value) > 3 && !isMask(value) && !isOneOf(value, noValues) {
		m.add(credentialRules(value, mask, "")...)
	}
}

// Secret masks a value that the driver handed out, however it is encoded, and has Leaks report it.
func (m *Masker) Secret(name, value string) {
	m.add(credentialRules(value, "[secret "+name+"]", name)...)
}

func (m *Masker) add(added ...rule) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range added {
		if r.value == "" || slices.ContainsFunc(m.rules, func(had rule) bool { return had.value == r.value && had.mask == r.mask }) {
			continue
		}
		// Longest first, so that a folder is replaced before the user's name inside it.
		at, _ := slices.BinarySearchFunc(m.rules, r, func(a, b rule) int {
			return cmp.Or(len(b.value)-len(a.value), len(b.handedOut)-len(a.handedOut), -1)
		})
		m.rules = slices.Insert(m.rules, at, r)
	}
}

// Text masks what the Masker was told of, and whatever is labelled or shaped as a credential.
func (m *Masker) Text(s string) string { return Labelled(m.Known(withoutColour(s))) }

// Known masks only what the Masker was told of.
func (m *Masker) Known(s string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.rules {
		s = r.apply(s)
	}
	return s
}

// Error masks the credentials in an error's message. Paths and names stay, since the reader needs them to act.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	credentials := Masker{rules: slices.DeleteFunc(slices.Clone(m.rules), func(r rule) bool { return !r.credential })}
	return maskedError{credentials.Text(err.Error()), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// A Leak is a line of some output that has a handed-out secret.
type Leak struct {
	Name string
	Line int
}

// Leaks finds each handed-out secret once, in output that is not yet masked.
func (m *Masker) Leaks(output string) []Leak {
	output = withoutColour(output)
	m.mu.Lock()
	defer m.mu.Unlock()
	var leaks []Leak
	for _, r := range m.rules {
		if r.handedOut == "" || slices.ContainsFunc(leaks, func(l Leak) bool { return l.Name == r.handedOut }) {
			continue
		}
		if at := r.leakIn(output); at >= 0 {
			leaks = append(leaks, Leak{r.handedOut, 1 + strings.Count(output[:at], "\n")})
		}
	}
	return leaks
}

var colour = lazy.Regexp("\x1b\\[[0-9;]*[mK]")

// withoutColour drops the codes that would part a label from its value.
func withoutColour(s string) string {
	if !strings.Contains(s, "\x1b") {
		return s
	}
	return colour().ReplaceAllLiteralString(s, "")
}
