package mask

import (
	"slices"
	"strings"
)

// Labelled masks whatever is labelled or shaped as a credential. It looks at each
// word once, since regular expressions would take seconds over a long log.
func Labelled(s string) string {
	s = withoutPrivateKeys(withoutColour(s))
	e := edits{text: s}
	for at := 0; at < len(s); {
		end := at + nameLength(s[at:])
		if end == at {
			at++
			continue
		}
		from, to := credentialAt(s, at, end)
		if value := s[from:to]; value != "" && !isMask(value) && !isOneOf(value, noValues) {
			e.replace(from, to, masked)
		}
		at = max(end, to)
	}
	return e.result()
}

var noValues = []string{"true", "false", "null", "nil", "<nil>", "none"}

// credentialAt gives the bounds of the credential that the word s[start:end] is or introduces, if any.
func credentialAt(s string, start, end int) (from, to int) {
	word, rest := s[start:end], s[end:]
	switch {
	case isIssuedToken(word):
		return start, end
	case strings.HasPrefix(rest, "://"):
		from, to = userInfo(rest[len("://"):])
		return end + len("://") + from, end + len("://") + to
	case (word == "Bearer" || word == "bearer" || word == "Basic") && strings.HasPrefix(rest, " "):
		return end + 1, end + 1 + schemeTokenLength(rest[1:])
	}
	separator, from := separatorAt(s, start, end)
	inQuery := start > 0 && (s[start-1] == '?' || s[start-1] == '&')
	switch {
	case separator == "":
		return 0, 0
	case separator != ":" && isOneOf(word, assignedWords):
	case inQuery && isOneOf(word, queryWords) && bareLength(s[from:min(len(s), from+longestMask)], oneWord) >= distinctiveLength:
	case !namesSecret(word):
		return 0, 0
	}
	reach := oneWord
	switch {
	case separator == ">":
		reach = element
	case hasSuffixFold(word, "cookie"), hasSuffixFold(word, "authorization"):
		reach = wholeLine
	case separator != " " && startsLine(s, start):
		reach = severalWords
	}
	open, length := valueAt(s[from:], reach)
	return from + open, from + open + length
}

// separatorAt tells how the word s[start:end] leads to a value, and where that starts.
// A colon after a quoted word counts as "=".
func separatorAt(s string, start, end int) (separator string, value int) {
	closed := skip(s, end, `\"']`)
	at := skip(s, closed, " \t")
	switch rest := s[at:]; {
	case strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "=="):
		return "", 0
	case strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, ":="):
		return "=", skip(s, at+2, " \t")
	case strings.HasPrefix(rest, "= ") && at == end && startsPair(rest[2:]):
		return "", 0 // the value is empty
	case strings.HasPrefix(rest, "="), strings.HasPrefix(rest, ":") && closed > end:
		return "=", skip(s, at+1, " \t")
	case strings.HasPrefix(rest, ":"):
		return ":", skip(s, at+1, " \t")
	case strings.HasPrefix(rest, ">") && start > 0 && s[start-1] == '<':
		return ">", at + 1
	case s[start] == '-':
		// A flag's value is the next word, also in a printed list of arguments.
		if at = skip(s, closed, " \t,"); at > closed && !strings.HasPrefix(s[skip(s, at, `\"'`):], "-") {
			return " ", at
		}
	}
	return "", 0
}

// reach is how far a value without quotes goes.
type reach int

const (
	oneWord reach = iota
	severalWords
	wholeLine
	element
)

// valueAt measures the value that starts s, less its quotes or brackets.
func valueAt(s string, reach reach) (open, length int) {
	for _, quotes := range [][2]string{{`"`, `"`}, {`'`, `'`}, {`\"`, `\"`}, {`b'`, `'`}, {`[`, `]`}} {
		if strings.HasPrefix(s, quotes[0]) && maskLength(s) == 0 {
			return len(quotes[0]), quotedLength(s[len(quotes[0]):], quotes[1])
		}
	}
	if strings.HasPrefix(s, "{") && reach != wholeLine {
		return 0, 0 // its fields have labels of their own
	}
	return 0, bareLength(s, reach)
}

func quotedLength(s, closing string) int {
	for i := 0; i < len(s); i += max(1, maskLength(s[i:])) {
		if s[i] == '\n' || strings.HasPrefix(s[i:], closing) {
			return i
		}
		if s[i] == '\\' && !strings.HasPrefix(s[i+1:], "\n") {
			i++
		}
	}
	return len(s)
}

func bareLength(s string, reach reach) int {
	i := 0
	for ; i < len(s); i += max(1, maskLength(s[i:])) {
		blank := s[i] == ' ' || s[i] == '\t'
		nextField := (blank || strings.IndexByte("&,;", s[i]) >= 0) && startsPair(s[i+1:])
		if strings.IndexByte("\r\n\"", s[i]) >= 0 || reach == oneWord && blank || reach <= severalWords && nextField || reach == element && s[i] == '<' {
			break
		}
	}
	// Closing punctuation belongs to the text around the value.
	for i > 0 && strings.IndexByte(" \t,;')]}\\", s[i-1]) >= 0 && !endsInMask(s[:i]) {
		i--
	}
	return i
}

func startsPair(s string) bool {
	n := nameLength(s)
	return n > 0 && strings.HasPrefix(s[n:], "=") && !strings.HasPrefix(s[n:], "==")
}

func startsLine(s string, at int) bool {
	before := strings.TrimRight(s[:at], " \t")
	return before == "" || before[len(before)-1] == '\n'
}

func nameLength(s string) int {
	n := 0
	for n < len(s) && (isWordByte(s[n]) || s[n] == '-' || s[n] == '.') {
		n++
	}
	return n
}

func skip(s string, at int, set string) int {
	for at < len(s) && strings.IndexByte(set, s[at]) >= 0 {
		at++
	}
	return at
}

// maskLength is the length of the mask or placeholder that starts s, or 0.
func maskLength(s string) int {
	if s == "" || s[0] != '[' && s[0] != '$' {
		return 0
	}
	for _, m := range [][2]string{{"[secret ", "]"}, {"[masked", "]"}, {"${", "}"}} {
		if name, ok := strings.CutPrefix(s, m[0]); ok && strings.HasPrefix(name[nameLength(name):], m[1]) {
			return len(m[0]) + nameLength(name) + 1
		}
	}
	return 0
}

func endsInMask(s string) bool {
	s = s[max(0, len(s)-longestMask):]
	at := strings.LastIndexAny(s, "[$")
	return at >= 0 && maskLength(s[at:]) == len(s)-at
}

const longestMask = 128

// isMask reports whether a value has nothing left to hide. Its mask may name the secret, and so is worth keeping.
func isMask(value string) bool {
	if scheme, rest, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"Bearer", "Basic", "Token"}, scheme) {
		value = rest
	}
	return maskLength(value) == len(value)
}
