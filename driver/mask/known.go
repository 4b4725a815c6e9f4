package mask

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/diaglab/diaglab/internal/lazy"
)

// A shorter value turns up in ordinary text by chance, so it is masked only as a whole word.
const distinctiveLength = 8

// A rule replaces one known value.
type rule struct {
	value, mask string
	credential  bool
	// handedOut is the name under which the driver gave the value to the service.
	handedOut string
	// escaped, if set, also matches the value with any of its punctuation escaped.
	// It is slow, so it is tried only on text that has core, a part that no escape changes.
	escaped func() *regexp.Regexp
	core    string
}

// credentialRules covers a value in the forms in which programs print it.
func credentialRules(value, mask, handedOut string) []rule {
	forms := []string{value, base64.StdEncoding.EncodeToString([]byte(value))}
	if len(value) < distinctiveLength {
		forms = append(forms, url.QueryEscape(value))
	} else {
		forms = append(append(forms, hex.EncodeToString([]byte(value))), insideBase64(value)...)
	}
	var rules []rule
	for _, form := range forms {
		rules = append(rules, rule{value: form, mask: mask, credential: true, handedOut: handedOut})
	}
	if len(value) >= distinctiveLength && strings.ContainsFunc(value, mayBeEscaped) && utf8.ValidString(value) {
		rules[0].escaped = lazy.Regexp(escapedPattern(value))
		rules[0].core = slices.MaxFunc(append(strings.FieldsFunc(value, mayBeEscaped), ""), func(a, b string) int { return len(a) - len(b) })
	}
	// A logger may put a prefix before each line of a key. One line alone proves no leak.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); line != value && len(line) >= 2*distinctiveLength {
			rules = append(rules, rule{value: line, mask: mask, credential: true})
		}
	}
	return rules
}

// insideBase64 lists what a value looks like at each offset in a longer text, such as "user:password".
func insideBase64(value string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		for offset := range 3 {
			text := encoding.EncodeToString(append(make([]byte, offset), value...))
			// The characters at either end depend on the neighbours too.
			forms = append(forms, text[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	return forms
}

func mayBeEscaped(r rune) bool { return r >= utf8.RuneSelf || !isAlphanumeric(byte(r)) }

var shortEscapes = map[rune]string{' ': `|\+`, '\n': `|\\+n`, '\r': `|\\+r`, '\t': `|\\+t`}

// escapedPattern takes each character on its own, since no two encoders of URLs, JSON or HTML escape the same ones.
func escapedPattern(value string) string {
	var pattern strings.Builder
	for _, r := range value {
		if !mayBeEscaped(r) {
			pattern.WriteRune(r)
			continue
		}
		var percent, units string
		for _, b := range []byte(string(r)) {
			percent += fmt.Sprintf(`(?:%%(?:25)?|\\+x)%02x`, b)
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			units += fmt.Sprintf(`\\+u%04x`, unit)
		}
		fmt.Fprintf(&pattern, `(?:(?i:%s|%s|&#?\w{2,6};)|\\*%s%s)`, percent, units, regexp.QuoteMeta(string(r)), shortEscapes[r])
	}
	return pattern.String()
}

func (r rule) apply(s string) string {
	switch {
	case !strings.Contains(s, r.core):
		return s
	case r.escaped != nil:
		return r.escaped().ReplaceAllLiteralString(s, r.mask)
	case len(r.value) >= distinctiveLength:
		return strings.ReplaceAll(s, r.value, r.mask)
	}
	e := edits{text: s}
	for from := 0; ; {
		at := strings.Index(s[from:], r.value)
		if at < 0 {
			return e.result()
		}
		start := from + at
		from = start + len(r.value)
		if (start == 0 || !isWordByte(s[start-1])) && (from == len(s) || !isWordByte(s[from])) {
			e.replace(start, from, r.mask)
		}
	}
}

// leakIn finds a secret. One that could be an ordinary word or number, as the
// password "postgres" could, counts only where it stands as a password.
func (r rule) leakIn(output string) int {
	ordinary := strings.TrimFunc(r.value, unicode.IsLetter) == "" || strings.TrimFunc(r.value, unicode.IsDigit) == ""
	switch {
	case len(r.value) < distinctiveLength, ordinary && len(r.value) < 2*distinctiveLength:
		return max(strings.Index(output, ":"+r.value+"@"), strings.Index(output, "password="+r.value), strings.Index(output, "Bearer "+r.value))
	case r.escaped != nil && strings.Contains(output, r.core):
		return append(r.escaped().FindStringIndex(output), -1)[0]
	}
	return strings.Index(output, r.value)
}

// edits replaces parts of a text from left to right, and copies nothing if there are none.
type edits struct {
	text string
	out  strings.Builder
	done int
}

func (e *edits) replace(from, to int, with string) {
	e.out.WriteString(e.text[e.done:from])
	e.out.WriteString(with)
	e.done = to
}

func (e *edits) result() string {
	if e.done == 0 {
		return e.text
	}
	return e.out.String() + e.text[e.done:]
}

func isAlphanumeric(c byte) bool { return isDigit(c) || isUpper(c) || c >= 'a' && c <= 'z' }
func isDigit(c byte) bool        { return c >= '0' && c <= '9' }
func isUpper(c byte) bool        { return c >= 'A' && c <= 'Z' }
func isWordByte(c byte) bool     { return c == '_' || isAlphanumeric(c) }
