package gate

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/diaglab/diaglab/driver/observe"
)

// A statement is what the gate makes of some SQL. It holds none of its values.
type statement struct {
	text string
	kind statementKind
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

type patterns struct{ upkeep, begins, control, failable, names *regexp.Regexp }

var sql = sync.OnceValue(func() patterns {
	return patterns{
		upkeep: regexp.MustCompile(`(?i)^$|^(set|reset|show|discard|deallocate|listen|unlisten|close all)\b` +
			`|^select (\?( as \S+)?|(pg_catalog\.)?(version|current_schema|current_setting|set_config|pg_advisory_unlock_all)\([^;]*)$` +
			`|^(select|with)\b.*\b(from|join) (pg_catalog\.|information_schema\.|pg_(type|class|namespace|attribute|range|enum)\b)`),
		begins:   regexp.MustCompile(`(?i)^(begin|start transaction)\b`),
		control:  regexp.MustCompile(`(?i)^(commit|end|rollback|abort|savepoint|release)\b`),
		failable: regexp.MustCompile(`(?i)\b(from|into|update|call|copy|truncate)\b`),
		// Drivers make up the names of savepoints and cursors, and some write truth values into the text.
		names: regexp.MustCompile(`(?i)\b(savepoint|declare|close) ("[^"]*"|\w+)|\b(true|false)\b|-\?`),
	}
})

func parseStatement(query string) statement {
	patterns := sql()
	text := patterns.names.ReplaceAllStringFunc(observe.MaskLiterals(query), func(match string) string {
		if keyword, _, named := strings.Cut(match, " "); named {
			return keyword + " ?"
		}
		return "?"
	})
	// Several statements in one message are one point, of the weightiest kind among them.
	var kinds []statementKind
	for part := range strings.SplitSeq(text, ";") {
		kinds = append(kinds, patterns.kindOf(strings.TrimSpace(strings.TrimLeft(part, "? "))))
	}
	return statement{strings.ToValidUTF8(strings.TrimLeft(strings.TrimRight(text, "; "), "? "), "?"), slices.Max(kinds)}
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
