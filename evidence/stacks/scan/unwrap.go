package scan

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"sync"
)

// maxQuoting is how many loggers may have quoted a dump, one after another.
const maxQuoting = 4

// dockerChunk is the length at which Docker splits a line into records.
const dockerChunk = 16 << 10

// joinContainerRecord unwraps a line of Docker's json-file log or of a CRI
// log, and passes any other through. Both split long lines into several
// records, so a line may not be whole yet.
func (l *Log) joinContainerRecord(line []byte) (text []byte, whole bool) {
	var stream []byte
	if rest, ok := bytes.CutPrefix(line, []byte(`{"log":"`)); ok {
		text, rest = unescape(rest, true)
		_, stream, _ = bytes.Cut(rest, []byte(`"stream":"`))
		text, whole = bytes.CutSuffix(text, []byte("\n"))
		if whole = whole || len(text) < dockerChunk-4; bytes.IndexByte(text, '\n') >= 0 {
			return line, true // a shipper has joined lines in this field
		}
	} else if stream, text, whole, ok = cutCRI(line); !ok {
		return line, true
	}
	stream = stream[:min(len(stream), len("stderr"))]
	if before := l.partials[string(stream)]; !whole || len(before) > 0 {
		if text = append(before, text...); len(text) > MaxLineBytes {
			l.Err = TooLarge(fmt.Sprintf("line %d", l.Number), MaxLineBytes)
		}
		if l.partials == nil {
			l.partials = map[string][]byte{}
		}
		if l.partials[string(stream)] = text; whole {
			delete(l.partials, string(stream))
		}
	}
	return text, whole
}

// cutCRI reads "2026-01-02T03:04:05Z stderr F text", where P marks a part.
func cutCRI(line []byte) (stream, text []byte, whole, ok bool) {
	if len(line) == 0 || !IsDigit(line[0]) {
		return nil, nil, false, false
	}
	_, rest, _ := bytes.Cut(line, []byte(" "))
	const tagged = len("stderr F")
	if len(rest) < tagged || !Starts(rest, "stderr ") && !Starts(rest, "stdout ") || rest[tagged-1] != 'F' && rest[tagged-1] != 'P' {
		return nil, nil, false, false
	}
	return rest, rest[min(len(rest), tagged+1):], rest[tagged-1] == 'F', true
}

// SeeksField reports whether no quoted field is known yet to carry a dump.
func (l *Log) SeeksField() bool { return l.fields[l.depth] == nil }

// unquote takes a line that carries one line of a dump, or all of them, as a
// quoted or escaped string. A header in the line starts at the index, if that
// is not -1, and shows which field to follow from then on.
func (l *Log) unquote(line []byte, at int) bool {
	if l.depth == maxQuoting {
		return false
	}
	if at >= 0 && Has(line[at:], "#012") { // This is syslog's spelling of a line break.
		l.lines(bytes.ReplaceAll(bytes.ReplaceAll(line, []byte("#015"), nil), []byte("#012"), []byte("\n")))
		return true
	}
	start, field := -1, &l.fields[l.depth]
	if at >= 0 {
		if start = openingQuote(line[:at]) + 1; start > 0 {
			key := bytes.LastIndexAny(bytes.TrimRight(line[:start-1], ` :="`), ` ,{"`) + 1
			*field = append((*field)[:0], line[key:start]...)
		} else if Has(line[at:], `\n`) {
			text, _ := unescape(line, false)
			l.lines(text)
			return true
		}
	} else if *field != nil {
		if i := bytes.Index(line, *field); i >= 0 && (len(*field) > 1 || Ends(line, `"`) || Ends(line, `",`)) {
			start = i + len(*field)
		}
	}
	if start <= 0 {
		return false
	}
	outer := l.Writer
	if name, _ := CutSource(line[:start]); name != nil {
		l.Writer = name
	}
	text, _ := unescape(line[start:], true)
	l.lines(text)
	l.Writer = outer
	return true
}

func (l *Log) lines(text []byte) {
	l.depth++
	for line := range bytes.SplitSeq(bytes.TrimSuffix(text, []byte("\n")), []byte("\n")) {
		l.line(line)
	}
	l.depth--
}

// openingQuote returns the index of the quote that is still open at the end
// of the text, or -1.
func openingQuote(text []byte) int {
	open := -1
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"' && open < 0:
			open = i
		case text[i] == '"':
			open = -1
		}
	}
	return open
}

// unescape decodes the escapes that JSON and Go share, up to the closing quote
// if the text is quoted. Unlike a JSON decoder it accepts a string cut short.
func unescape(text []byte, quoted bool) (decoded, rest []byte) {
	decoded = make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' && quoted {
			return decoded, text[i+1:]
		}
		if c != '\\' {
			decoded = append(decoded, c)
			continue
		}
		const longest = len(`\U0001F600`)
		escape := string(text[i:min(len(text), i+longest)])
		if r, _, tail, err := strconv.UnquoteChar(escape, '"'); err == nil {
			decoded = append(decoded, string(r)...)
			i += len(escape) - len(tail) - 1
		}
	}
	return decoded, nil
}

// CutSource splits off a prefix that names the writer of the line: syslog's
// "host app[42]:", kubectl's "[pod/name/container]" or Compose's "web-1 |".
// The name is nil if there is none.
func CutSource(line []byte) (name, rest []byte) {
	head := line[:min(len(line), 200)]
	if Starts(head, "[pod/") {
		if end := bytes.IndexByte(head, ']'); end > 0 {
			return line[1:end], line[end+1:]
		}
	}
	if end := Index(head, "]:"); end > 0 && IsDigit(head[end-1]) {
		lead, program := CutLastWord(head[:end+1])
		if open := bytes.IndexByte(program, '['); open > 0 && IsDigit(program[open+1]) {
			start := len(lead)
			if before, host := CutLastWord(TrimRight(lead)); len(host) > 0 && !Has(host, ":") && !Ends(host, "]") {
				start = len(before)
			}
			return line[start : end+1], line[end+2:]
		}
	}
	if end := Index(head, " |"); end > 0 && !IsDigit(head[0]) {
		// A log level in this place is in capitals.
		if name = TrimRight(head[:end]); len(name) > 0 && !bytes.ContainsAny(name, " :") && bytes.ContainsFunc(name, isLower) {
			return name, line[end+2:]
		}
	}
	return nil, line
}

func isLower(r rune) bool { return 'a' <= r && r <= 'z' }

var colourCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[mK]") })

// noBreakByte is the last byte of a no-break space.
const noBreakByte = 0xa0

// plainText drops a terminal's colours, and the no-break spaces with which
// chat tools and wikis indent a paste.
func plainText(line []byte) []byte {
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colourCode().ReplaceAll(line, nil)
	}
	if bytes.IndexByte(line, noBreakByte) >= 0 {
		line = bytes.ReplaceAll(line, []byte("\u00a0"), []byte(" "))
	}
	return line
}
