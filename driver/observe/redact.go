package observe

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/diaglab/diaglab/evidence"
)

// A shorter value turns up in ordinary text by chance.
const distinctiveLength = 8

// Redactor makes text safe to pass on. It is safe for concurrent use.
type Redactor struct {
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

// NewRedactor hides this machine's names, and the values of diaglab's
// environment, which its children inherit.
func NewRedactor() *Redactor {
	r := &Redactor{}
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		r.Hide(home, "~")
	}
	for _, name := range localNames() {
		r.Hide(name, "[name]")
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		r.HideSetting(name, value)
	}
	return r
}

// Hide replaces a value with a mask.
func (r *Redactor) Hide(value, mask string) { r.add(rule{value: value, mask: mask}) }

// HideSetting masks a variable's or header's value, unless it is too short to
// be told from ordinary words and its name does not suggest a secret.
func (r *Redactor) HideSetting(name, value string) {
	if len(value) >= distinctiveLength || len(value) > 3 && secretName().MatchString(name) {
		r.Hide(value, "${"+name+"}")
	}
	// A service may log the credential without its scheme.
	if _, credential, ok := strings.Cut(value, " "); ok && strings.HasSuffix(strings.ToLower(name), "authorization") {
		r.Hide(credential, "${"+name+"}")
	}
}

// Secret masks a value that the driver handed out, in its usual encodings too,
// and has Log report it.
func (r *Redactor) Secret(name, value string) {
	for _, form := range []string{value, url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))} {
		r.add(rule{value: form, mask: "[secret " + name + "]", secret: name})
	}
}

func (r *Redactor) add(added rule) {
	if added.value == "" {
		return
	}
	added.wholeWord = len(added.value) < distinctiveLength
	r.mu.Lock()
	defer r.mu.Unlock()
	// Longest first, so that a folder is replaced before the user's name inside it.
	at, _ := slices.BinarySearchFunc(r.rules, added, func(a, b rule) int {
		return cmp.Or(len(b.value)-len(a.value), len(b.secret)-len(a.secret), -1)
	})
	r.rules = slices.Insert(r.rules, at, added)
}

// Text masks what the Redactor was told of, and whatever is labelled as a credential.
func (r *Redactor) Text(s string) string {
	s = r.known(s)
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

func (r *Redactor) known(s string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rule := range r.rules {
		s = rule.apply(s)
	}
	return s
}

// Names masks known values in the names of an observation's files and processes.
// Labels are left alone here, since masking by them could give two files one name.
func (r *Redactor) Names(o *evidence.Observation) {
	switch {
	case o.Descriptors != nil:
		for i, d := range o.Descriptors.List {
			if d.Kind == evidence.FileDescriptor {
				o.Descriptors.List[i].Name = r.known(d.Name)
			}
		}
	case o.Files != nil:
		for i, name := range o.Files.Names {
			o.Files.Names[i] = r.known(name)
		}
	case o.Processes != nil:
		for i, p := range o.Processes.List {
			o.Processes.List[i].Name = r.known(p.Name)
		}
	}
}

// Log masks a service's output and notes the handed-out secrets in it.
func (r *Redactor) Log(output string) *evidence.Log {
	log := &evidence.Log{Text: []byte(r.Text(output))}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rule := range r.rules {
		reported := slices.ContainsFunc(log.Secrets, func(s evidence.Secret) bool { return s.Name == rule.secret })
		if at := rule.leakIn(output); at >= 0 && !reported {
			log.Secrets = append(log.Secrets, evidence.Secret{Name: rule.secret, Line: 1 + strings.Count(output[:at], "\n")})
		}
	}
	return log
}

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
