package observe

import "strings"

// MaskLiterals replaces the strings and numbers of a statement with "?", and its comments and white space with single spaces.
// A literal may lack its end, since long statements are cut off.
func MaskLiterals(sql string) string {
	var b strings.Builder
	b.Grow(len(sql))
	for sql != "" {
		rest, masked := afterToken(sql)
		switch {
		case !masked:
			b.WriteString(sql[:len(sql)-len(rest)])
		case sql[0] == '-' || sql[0] == '/':
			b.WriteByte(' ')
		default:
			b.WriteByte('?')
		}
		sql = rest
	}
	return strings.Join(strings.Fields(b.String()), " ")
}

func afterToken(sql string) (rest string, masked bool) {
	switch c := sql[0]; {
	case c == '\'':
		return afterString(sql[1:], false), true
	case (c == 'e' || c == 'E') && strings.HasPrefix(sql[1:], "'"):
		return afterString(sql[2:], true), true
	case isLetter(c):
		return afterWord(sql, '$'), false
	case isDigit(c), c == '.' && len(sql) > 1 && isDigit(sql[1]):
		return afterWord(sql, '.'), true
	case c == '"':
		_, rest, _ = strings.Cut(sql[1:], `"`)
		return rest, false
	case c == '$' && len(sql) > 1 && isDigit(sql[1]):
		return strings.TrimLeft(sql[1:], "0123456789"), false
	case c == '$':
		body, quoted := strings.CutPrefix(afterWord(sql[1:], '_'), "$")
		if quoted {
			_, body, _ = strings.Cut(body, sql[:len(sql)-len(body)])
		}
		return body, quoted
	case strings.HasPrefix(sql, "--"):
		return afterLine(sql), true
	case strings.HasPrefix(sql, "/*"):
		return afterComment(sql), true
	}
	return sql[1:], false
}

// isLetter goes by PostgreSQL's rule, for which all that is not ASCII is a letter.
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// afterWord skips letters, digits and one other character.
func afterWord(sql string, other byte) string {
	for sql != "" && (isLetter(sql[0]) || isDigit(sql[0]) || sql[0] == other) {
		sql = sql[1:]
	}
	return sql
}

func afterLine(sql string) string {
	if end := strings.IndexAny(sql, "\r\n"); end >= 0 {
		return sql[end:]
	}
	return ""
}

// afterString skips to the closing quote. A string goes on if only white space lies between that and another quote.
func afterString(sql string, escapes bool) string {
	for i := 0; i < len(sql); i++ {
		if escapes && sql[i] == '\\' {
			i++
		} else if sql[i] == '\'' {
			next := strings.TrimLeft(sql[i+1:], " \t\r\n\f")
			if !strings.HasPrefix(next, "'") {
				return sql[i+1:]
			}
			i = len(sql) - len(next)
		}
	}
	return ""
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
