package golang

import (
	"bytes"
	"hash/crc32"

	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// The lines of a dump are recognised from their right end, so that whatever a
// log puts before them needs no grammar.

// header is a line such as "goroutine 7 [chan receive, 5 minutes]:".
type header struct {
	id      int64
	state   []byte
	minutes int
	locked  bool
}

const (
	headerWord    = "goroutine "
	profileHeader = "goroutine profile: total "
	leakHeader    = "goroutineleak profile: total "
	// leakedState follows the state of a goroutine that can never wake.
	leakedState = " (leaked)"
)

// findHeader returns where the first goroutine or profile header starts, or -1.
func findHeader(line []byte) int {
	const word = "goroutine"
	for at := 0; ; at += len(word) {
		i := scan.Index(line[at:], word)
		if i < 0 {
			return -1
		}
		at += i
		_, rest, numbered := cutID(line[at:])
		if numbered && (scan.Starts(rest, " [") || scan.Starts(rest, " gp=")) || isProfileHeader(line[at:]) {
			return at
		}
	}
}

func isProfileHeader(text []byte) bool {
	return scan.Starts(text, profileHeader) || scan.Starts(text, leakHeader)
}

// cutID reads the "goroutine 7" that text starts with.
func cutID(text []byte) (id int64, rest []byte, ok bool) {
	if !scan.Starts(text, headerWord) {
		return 0, text, false
	}
	return scan.CutNumber(text[len(headerWord):])
}

// parseHeader reads a line that starts where findHeader points. Where it
// reports false, the header still has what could be made out.
func parseHeader(line []byte) (h header, ok bool) {
	h.id, line, ok = cutID(line)
	open, end := bytes.IndexByte(line, '['), bytes.IndexByte(line, ']')
	if !ok || open < 0 || end < open {
		return h, false
	}
	status, tail := line[open+1:end], line[end+1:]
	// Go 1.26 prints labels inside the brackets, and later versions after them.
	if i := scan.Index(status, " labels:{"); i >= 0 {
		status, ok = status[:i], string(afterLabels(line[open+1+i:])) == "]:"
	} else {
		ok = string(tail) == ":" || scan.Starts(tail, " {") && string(afterLabels(tail)) == ":"
	}
	state, details, _ := bytes.Cut(status, []byte(", "))
	h.state = bytes.TrimSuffix(state, []byte(" (scan)"))
	if minutes, rest, ok := scan.CutNumber(details); ok && scan.Starts(rest, " minutes") {
		h.minutes = int(minutes)
	}
	h.locked = scan.Has(details, "locked to thread")
	return h, ok
}

// afterLabels returns what follows the first closing brace outside quotes.
func afterLabels(text []byte) []byte {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '}' && !quoted:
			return text[i+1:]
		}
	}
	return nil
}

// parseProfileHeader reads "goroutine profile: total 7", or the leak profile's.
func parseProfileHeader(line []byte) (total int64, ok bool) {
	_, number, _ := bytes.Cut(line, []byte(": total "))
	total, rest, ok := scan.CutNumber(number)
	return total, ok && isProfileHeader(line) && len(rest) == 0 && total <= maxCount
}

// parseCall reads "pkg.(*T).method(0x1, {0x2, 0x3})", and returns what stands
// before it too.
func parseCall(line []byte) (lead, function, arguments []byte, ok bool) {
	if !scan.Ends(line, ")") {
		return nil, nil, nil, false
	}
	open := scan.LastIndexByte(line, '(')
	if open <= 0 {
		return nil, nil, nil, false
	}
	arguments = line[open+1 : len(line)-1]
	if len(arguments) > 0 && !scan.Starts(arguments, "0x") && !scan.Starts(arguments, "...") && arguments[0] != '{' && arguments[0] != '_' {
		return nil, nil, nil, false
	}
	lead, function = scan.CutLastWord(line[:open])
	return lead, function, arguments, bytes.IndexByte(function, '.') > 0 || string(function) == "panic"
}

// checksum sums argument words, if one is long enough to be a heap address.
func checksum(arguments []byte) uint32 {
	const addressDigits = 10
	digits := 0
	for _, c := range arguments {
		if digits++; !scan.IsDigit(c) && (c < 'a' || c > 'f') {
			digits = 0
		}
		if digits == addressDigits {
			return crc32.ChecksumIEEE(arguments)
		}
	}
	return 0
}

// parseCreator reads "created by pkg.function in goroutine 1".
func parseCreator(line []byte) (function []byte, parent int64, ok bool) {
	_, function, ok = bytes.Cut(line, []byte("created by "))
	function, number, _ := bytes.Cut(function, []byte(" in goroutine "))
	parent, _, _ = scan.CutNumber(number)
	return function, parent, ok && bytes.IndexByte(function, '.') > 0 && bytes.IndexByte(function, ' ') < 0
}

// position is a line such as "\t/src/file.go:12 +0x1d fp=0x1 sp=0x2 pc=0x3".
type position struct {
	file []byte
	line int
	// offset is set when something follows the number, which is then whole.
	offset bool
}

func parsePosition(line []byte) (p position, ok bool) {
	colon := bytes.LastIndexByte(line, ':')
	number, rest, ok := scan.CutNumber(line[colon+1:])
	if colon < 0 || !ok {
		return p, false
	}
	file := line[:colon]
	p.offset = scan.Starts(rest, " +0x") || scan.Starts(rest, " fp=0x") || scan.Starts(rest, " pc=0x")
	if !p.offset && (len(rest) > 0 || !scan.Ends(file, ".go") && !scan.Ends(file, ".s") && !scan.Ends(file, "<autogenerated>")) {
		return p, false
	}
	p.file, p.line = trailingPath(file), int(number)
	return p, true
}

// trailingPath returns the path that text ends with. The path may hold spaces,
// and the tab before it may have become spaces, #011 or nothing.
func trailingPath(text []byte) []byte {
	if i := scan.LastIndexByte(text, '\t'); i >= 0 {
		return text[i+1:]
	}
	if i := scan.Index(text, "#011"); i >= 0 {
		return text[i+len("#011"):]
	}
	lead, path := scan.CutLastWord(text)
	for rest := lead; !isAbsolute(path) && len(rest) > 0 && !scan.Ends(rest, "  "); {
		var word []byte
		if rest, word = scan.CutLastWord(rest[:len(rest)-1]); isAbsolute(word) {
			return text[len(rest):]
		}
	}
	return path
}

func isAbsolute(path []byte) bool {
	return scan.Starts(path, "/") || len(path) > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
}

func countWords(text []byte) (words int) {
	for range bytes.FieldsSeq(text) {
		words++
	}
	return words
}

// findCrash returns where the runtime's reason for ending the process starts
// in the line, or -1.
func findCrash(line []byte) int {
	words := []string{"fatal error: ", "panic: ", "SIGQUIT: quit", "SIGABRT: abort", "SIGSEGV: segmentation violation", "SIGBUS: bus error", "SIGILL: illegal instruction", "SIGTRAP: trace trap"}
	if !scan.Has(line, "SIG") {
		words = words[:2] // most lines of a log are spared six searches
	}
	for _, word := range words {
		if i := scan.Index(line, word); i >= 0 && !scan.Ends(line[:i], "[signal ") {
			return i
		}
	}
	return -1
}
