package observe

import (
	"regexp"
	"strings"
	"sync"
)

// A literal may lack its end, since PostgreSQL cuts long statements off.
var sqlToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:` +
		`([eE]'(?:[^'\\]|\\.?|'')*'?|'(?:[^']|'')*'?|--[^\n]*|\.?\d[\w.]*)` + // masked
		`|(\$(?:[\pL_][\pL\d_]*)?\$)` + // opens a dollar quote
		`|"[^"]*"?|\$\d+|[\pL_][\pL\d_$]*|.)`)
})

// MaskLiterals replaces the strings, numbers and comments of a statement with "?".
func MaskLiterals(sql string) string {
	var b strings.Builder
	for sql != "" {
		match := sqlToken().FindStringSubmatch(sql)
		switch {
		case strings.HasPrefix(sql, "/*"):
			b.WriteByte('?')
			sql = afterComment(sql)
		case match[1] != "":
			b.WriteByte('?')
			sql = sql[len(match[0]):]
		case match[2] != "":
			b.WriteByte('?')
			_, sql, _ = strings.Cut(sql[len(match[0]):], match[0])
		default:
			b.WriteString(match[0])
			sql = sql[len(match[0]):]
		}
	}
	return strings.Join(strings.Fields(b.String()), " ")
}

// afterComment skips a block comment, which may have others nested in it.
func afterComment(sql string) string {
	for depth := 0; sql != ""; {
		switch {
		case strings.HasPrefix(sql, "/*"):
			depth, sql = depth+1, sql[2:]
		case strings.HasPrefix(sql, "*/") && depth == 1:
			return sql[2:]
		case strings.HasPrefix(sql, "*/"):
			depth, sql = depth-1, sql[2:]
		default:
			sql = sql[1:]
		}
	}
	return ""
}
