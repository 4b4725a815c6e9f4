// Package mask makes text safe to pass on. All output goes through it before it is cut or stored.
package mask

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A shorter value turns up in ordinary text by chance.
const distinctiveLength = 8

// Masker makes text safe to pass on. It is safe for concurrent use.
type Masker struct {
	mu    sync.Mutex
	rules []rule
}

type rule struct {
	value, mask string
	// secret is the name under which the driver handed the value out.
	secret string
	// Values that are not distinctive are masked only as whole words.
	wholeWord bool
}

// Hide replaces a value with a mask.
func (m *Masker) Hide(value, mask string) { m.add(rule{value: value, mask: mask}) }

// HideSetting masks a variable's or header's value, unless it is too short to
// be told from ordinary words and its name does not suggest a secret.
func (m *Masker) HideSetting(name, value string) {
	if len(value) >= distinctiveLength || len(value) > 3 && secretName().MatchString(name) {
		m.Hide(value, "${"+name+"}")
	}
	// A service may log the credential without its scheme.
	if _, credential, ok := strings.Cut(value, " "); ok && strings.HasSuffix(strings.ToLower(name), "authorization") {
		m.Hide(credential, "${"+name+"}")
	}
}

// Secret masks a value that the driver handed out, in its usual encodings too,
// and has Log report it.
func (m *Masker) Secret(name, value string) {
	for _, form := range []string{value, url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))} {
		m.add(rule{value: form, mask: "[secret " + name + "]", secret: name})
	}
}

func (m *Masker) add(added rule) {
	if added.value == "" || strings.Contains(added.value, "${") && added.secret == "" {
		return
	}
	added.wholeWord = len(added.value) < distinctiveLength
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Contains(m.rules, added) {
		return
	}
	// Longest first, so that a folder is replaced before the user's name inside it.
	at, _ := slices.BinarySearchFunc(m.rules, added, func(a, b rule) int {
		return cmp.Or(len(b.value)-len(a.value), len(b.secret)-len(a.secret), -1)
	})
	m.rules = slices.Insert(m.rules, at, added)
}

// Text masks what the Masker was told of, and whatever is labelled as a credential.
func (m *Masker) Text(s string) string { return Labelled(m.Known(s)) }

// Labelled masks whatever is labelled as a credential.
func Labelled(s string) string {
	lower := strings.ToLower(s)
	if !slices.ContainsFunc(credentialHints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return s
	}
	for _, pattern := range credentials() {
		s = pattern.ReplaceAllStringFunc(s, func(found string) string {
			if slices.ContainsFunc([]string{"[secret", "[masked", "[user", "${"}, func(mask string) bool { return strings.Contains(found, mask) }) &&
				!strings.HasPrefix(strings.ToLower(found), "cookie") {
				return found
			}
			return pattern.ReplaceAllString(found, "${1}[masked]${2}")
		})
	}
	return s
}

// Known masks only what the Masker was told of.
func (m *Masker) Known(s string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, rule := range m.rules {
		s = rule.apply(s)
	}
	return s
}

// A Leak is the first line of some output that has a handed-out secret.
type Leak struct {
	Name string
	Line int
}

// Leaks finds the handed-out secrets in output that is not yet masked.
func (m *Masker) Leaks(output string) []Leak {
	m.mu.Lock()
	defer m.mu.Unlock()
	var leaks []Leak
	for _, rule := range m.rules {
		reported := slices.ContainsFunc(leaks, func(l Leak) bool { return l.Name == rule.secret })
		if at := rule.leakIn(output); at >= 0 && !reported {
			leaks = append(leaks, Leak{rule.secret, 1 + strings.Count(output[:at], "\n")})
		}
	}
	return leaks
}

// Error masks the secrets in an error's message.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	secrets := &Masker{}
	m.mu.Lock()
	secrets.rules = slices.DeleteFunc(slices.Clone(m.rules), func(r rule) bool { return r.secret == "" })
	m.mu.Unlock()
	return maskedError{secrets.Text(err.Error()), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

const masked = "[masked]"

// leakIn finds a secret. One that could be an ordinary word, as the password
// "postgres" could, counts only where it stands as a password.
func (r rule) leakIn(output string) int {
	switch {
	case r.secret == "":
		return -1
	case len(r.value) >= 2*distinctiveLength, len(r.value) >= distinctiveLength && strings.ContainsAny(r.value, "0123456789-_") && strings.Trim(r.value, "0123456789") != "":
		return strings.Index(output, r.value)
	}
	return max(strings.Index(output, ":"+r.value+"@"), strings.Index(output, "password="+r.value), strings.Index(output, "Bearer "+r.value))
}

func (r rule) apply(s string) string {
	if !r.wholeWord {
		return strings.ReplaceAll(s, r.value, r.mask)
	}
	var b strings.Builder
	done := 0
	for from := 0; ; {
		at := strings.Index(s[from:], r.value)
		if at < 0 {
			return b.String() + s[done:]
		}
		start := from + at
		from = start + len(r.value)
		if (start == 0 || !isWordByte(s[start-1])) && (from == len(s) || !isWordByte(s[from])) {
			b.WriteString(s[done:start] + r.mask)
			done = from
		}
	}
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

const secretWords = `passw(?:or)?d|secret|token|(?:api|access|private|[_-])key`

var (
	secretName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + secretWords) })

	// credentialHints spare most text the patterns, which are slow.
	credentialHints = []string{"passw", "secret", "token", "key", "cookie", "bearer", "basic", "@"}
	credentials     = sync.OnceValue(func() []*regexp.Regexp {
		return []*regexp.Regexp{
			regexp.MustCompile(`(\b(?:[Bb]earer|Basic) )[\w.~+/=-]{8,}()`),
			regexp.MustCompile(`(?i)(cookie\\?"?[:=] ?\[?\\?"?)[^"\]\n]+()`),
			regexp.MustCompile(`(?i)((?:` + secretWords + `)\\?"? ?[:=] ?\[?\\?"?)[^\s"&,}\]\\]+()`),
			regexp.MustCompile(`(://)[^\s/@:]*:[^\s/@]+(@)`),
		}
	})
)
