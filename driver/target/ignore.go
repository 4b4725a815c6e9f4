package target

import (
	"slices"
	"strings"
)

// Ignores reports whether a column, or with "" a whole table, is left out of comparisons. The table is
// written as PostgreSQL prints a regclass. A call to the stub, such as "POST /metrics", may stand in its place.
func (t *Target) Ignores(table, column string) bool {
	if IsRoute(table) {
		return slices.Contains(t.Ignore, table)
	}
	name := SplitName(table)
	if len(name) == 1 {
		name = []string{"public", name[0]}
	}
	ways := [][]string{name, name[1:]}
	if column != "" {
		ways = append(ways, []string{name[0], name[1], column}, []string{name[1], column})
	}
	return slices.ContainsFunc(t.Ignore, func(entry string) bool {
		parts := SplitName(entry)
		return slices.ContainsFunc(ways, func(way []string) bool { return slices.EqualFunc(way, parts, strings.EqualFold) })
	})
}

// IsRoute tells a call such as "POST /metrics" from the name of a table.
func IsRoute(s string) bool {
	before, _, found := strings.Cut(s, "/")
	return found && !strings.Contains(before, `"`)
}

// SplitName splits an SQL name at the dots that are outside quotes, and drops the quotes.
func SplitName(name string) []string {
	parts, quoted := []string{""}, false
	for _, r := range name {
		switch {
		case r == '"':
			quoted = !quoted
		case r == '.' && !quoted:
			parts = append(parts, "")
		default:
			parts[len(parts)-1] += string(r)
		}
	}
	return parts
}
