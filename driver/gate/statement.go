package gate

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/diaglab/diaglab/driver/observe"
)

// maxKnown bounds the texts whose reading a session remembers.
const maxKnown = 500

// A statement is what the gate makes of some SQL. It holds none of its values.
type statement struct {
	text string
	// key has the words of text in sorted order, since an ORM may list columns in another order in each process.
	key  string
	kind statementKind
	// savepoints has the name that each of its control parts gives, which is empty at the end of a transaction.
	savepoints []string
	// frees names a prepared statement that it deallocates, or is "all".
	frees string
}

type statementKind int

const (
	// upkeep is what a driver or a pool sends by itself, at times of its own choosing. It is no point.
	upkeep statementKind = iota
	begins
	// control ends a transaction, or a part of one.
	control
	// work is any other. It is failable if it could really end in an error while its connection lives on.
	work
	failable
)

type patterns struct{ upkeep, begins, control, failable, frees, name, truth, negative *regexp.Regexp }

var sql = sync.OnceValue(func() patterns {
	const identifier = `("[^"]*"|[^\s"?]+)`
	return patterns{
		upkeep: regexp.MustCompile(`(?i)^(set|reset|show|discard|deallocate|listen|unlisten|close all)\b` +
			`|^select (\?( as \S+)?|(\?|\$1) ?(::text)?::regtype::oid` +
			`|((pg_catalog\.)?(version|current_schema|current_setting|set_config|pg_advisory_unlock_all)\([^()]*\)( as \w+)?(, ?)?)+)$` +
			`|^(select|with)\b.*\b(from|join) (pg_catalog\.|information_schema\.|pg_(type|class|namespace|attribute|range|enum)\b)`),
		begins:   regexp.MustCompile(`(?i)^(begin|start transaction)\b`),
		control:  regexp.MustCompile(`(?i)^(commit|end|rollback|abort|savepoint|release)\b`),
		failable: regexp.MustCompile(`(?i)\b(from|into|update|call|copy|truncate)\b`),
		frees:    regexp.MustCompile(`(?i)^(?:deallocate(?: prepare)?|discard) ` + identifier),
		// Drivers make up the names of savepoints and cursors, and some write truth values and signs into the text.
		name: regexp.MustCompile(`(?i)^(?:(?:rollback(?: \w+)? to|release)(?: savepoint)?|savepoint|declare|close` +
			`|(?:fetch|move)\b.*|(?:update|delete)\b.* current of) ` + identifier),
		truth:    regexp.MustCompile(`(?i)\b(true|false)\b`),
		negative: regexp.MustCompile(`([-+*/(,=<>[] ?)-\?`),
	}
})

// A reader remembers statements by their masked text, so that those with their values in the text are known too.
type reader map[string]statement

// read takes a query that may have been cut off.
func (r reader) read(query string, cutOff bool) statement {
	masked := observe.MaskLiterals(query)
	st, known := r[masked]
	if !known {
		if st = sql().parse(masked); len(r) == maxKnown {
			clear(r)
		}
		r[masked] = st
	}
	// Where the cut falls depends on the values, so the text ends at the first.
	if first := strings.IndexByte(st.text, '?'); cutOff && first >= 0 {
		st.text = st.text[:first+1] + " ..."
		st.key = sortedWords(st.text)
	}
	return st
}

// parse makes one point of several statements in a message, of the weightiest kind among them.
func (p patterns) parse(masked string) (st statement) {
	var parts []string
	weightiest := failable
	for part := range strings.SplitSeq(masked, ";") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		kind, name := p.kindOf(part), ""
		if freed := p.frees.FindStringSubmatch(part); freed != nil {
			st.frees = folded(freed[1])
		}
		if at := p.name.FindStringSubmatchIndex(part); at != nil {
			name, part = folded(part[at[2]:at[3]]), part[:at[2]]+"?"+part[at[3]:]
		}
		if kind == control {
			st.savepoints = append(st.savepoints, name)
		}
		if kind == begins || kind == control {
			// An error in the place of the whole message would leave the transaction as no real failure does.
			weightiest = work
		}
		parts, st.kind = append(parts, part), max(st.kind, kind)
	}
	text := p.negative.ReplaceAllString(p.truth.ReplaceAllLiteralString(strings.Join(parts, "; "), "?"), "$1?")
	st.text, st.kind = strings.ToValidUTF8(text, "?"), min(st.kind, weightiest)
	st.key = sortedWords(st.text)
	return st
}

func sortedWords(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,()", r) })
	slices.Sort(words)
	return strings.Join(words, " ")
}

func (p patterns) kindOf(text string) statementKind {
	switch {
	case p.upkeep.MatchString(text):
		return upkeep
	case p.begins.MatchString(text):
		return begins
	case p.control.MatchString(text):
		return control
	case p.failable.MatchString(text) && !strings.Contains(text, "advisory_unlock"):
		return failable
	}
	return work
}

// folded is the name that the server makes of an identifier.
func folded(identifier string) string {
	if strings.HasPrefix(identifier, `"`) {
		return strings.Trim(identifier, `"`)
	}
	return strings.ToLower(identifier)
}
