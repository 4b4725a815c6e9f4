package scan

import "bytes"

// Has reports whether b contains s.
func Has(b []byte, s string) bool { return bytes.Contains(b, []byte(s)) }

// Index returns where s starts in b, or -1.
func Index(b []byte, s string) int { return bytes.Index(b, []byte(s)) }

// Starts reports whether b begins with s.
func Starts(b []byte, s string) bool { return len(b) >= len(s) && string(b[:len(s)]) == s }

// Ends reports whether b ends with s.
func Ends(b []byte, s string) bool { return len(b) >= len(s) && string(b[len(b)-len(s):]) == s }

// CutLastWord splits text after its last space or tab.
func CutLastWord(text []byte) (lead, word []byte) {
	i := LastIndexByte(text, ' ') + 1
	i += LastIndexByte(text[i:], '\t') + 1
	return text[:i], text[i:]
}

// LastIndexByte searches forwards, which is vectorised: on the long names and
// paths of a dump, where c is rare, it is several times as fast.
func LastIndexByte(text []byte, c byte) int {
	last := -1
	for {
		i := bytes.IndexByte(text[last+1:], c)
		if i < 0 {
			return last
		}
		last += i + 1
	}
}

// CutNumber reads a leading decimal number of at most 18 digits.
func CutNumber(text []byte) (n int64, rest []byte, ok bool) {
	i := 0
	for ; i < len(text) && IsDigit(text[i]); i++ {
		n = n*10 + int64(text[i]-'0')
	}
	return n, text[i:], i > 0 && i <= 18
}

// IsDigit reports whether c is a decimal digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// TrimRight drops trailing blanks.
func TrimRight(line []byte) []byte {
	for n := len(line); n > 0 && (line[n-1] == ' ' || line[n-1] == '\r' || line[n-1] == '\t'); n-- {
		line = line[:n-1]
	}
	return line
}
