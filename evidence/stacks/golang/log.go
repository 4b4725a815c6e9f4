package golang

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// collector is what the readers of all sources in one input share.
type collector struct {
	table  *frameTable
	dumps  []*stacks.Dump
	number int // of the line in hand
	// unterminated is set for a last line that has no line break.
	unterminated bool
	sawFrames    bool
	// likeHeader is set if the line in hand has the start of a header, and saves a second search.
	likeHeader bool
}

func (c *collector) start(d *stacks.Dump) *builder {
	c.dumps = append(c.dumps, d)
	return newBuilder(c.table, d)
}

// source reads the lines of one process.
type source struct {
	traceback
	profile *counted
	// prefix is what stood before the last header.
	prefix []byte
}

// logReader finds dumps among the lines of a log, and keeps apart those of
// the processes that share the log.
type logReader struct {
	collector
	sources map[string]*source
	current *source
	// bare is set while the current dump has no prefix, and raw while it is not
	// wrapped in any other way either.
	bare, raw bool
	// fields holds, for each depth of quoting, the text that opens the field
	// which carries the dump, such as `"msg":"`.
	fields   [maxQuoting][]byte
	partials map[string][]byte
	// unread names a form that was met and not read. It is the error if no
	// dump is found.
	unread error
	err    error
}

// maxSources bounds the processes in one log that are followed at once.
const maxSources = 10_000

func newLogReader() *logReader {
	l := &logReader{collector: collector{table: newFrameTable()}, sources: map[string]*source{}}
	l.current = l.source(nil)
	return l
}

func (l *logReader) source(name []byte) *source {
	s := l.sources[string(name)]
	if s == nil {
		if len(l.sources) == maxSources {
			l.err = fmt.Errorf("%w: the log holds dumps of over %d processes", ErrTooLarge, maxSources)
		}
		s = &source{traceback: traceback{out: &l.collector, source: string(name)}}
		l.sources[s.source] = s
	}
	return s
}

// shortLine is longer than any frame's line, and shorter than an escaped dump.
const shortLine = 400

// record takes one line of the input.
func (l *logReader) record(line []byte) {
	if l.raw && len(line) < shortLine && !starts(line, headerWord) && bytes.IndexByte(line, noBreakByte) < 0 && l.current.frameLine(trimRight(line)) {
		return
	}
	if text, whole := l.joinContainerRecord(line); whole {
		l.line(text, 0)
	}
	l.raw = l.bare && (l.raw || starts(line, headerWord))
}

// line takes a line of text that was found inside depth quoted fields.
func (l *logReader) line(line []byte, depth int) {
	line = trimRight(plainText(line))
	if len(line) == 0 && l.current.profile == nil {
		l.current.blank = true
		return
	}
	at := findHeader(line)
	if at >= 0 && l.header(line, at) {
		return
	}
	if l.unquote(line, at, depth) {
		return
	}
	if l.likeHeader = at >= 0; l.likeHeader {
		l.unreadHeader(line, at)
	}
	s, line := l.writerOf(line)
	if s == nil {
		return
	}
	switch line = s.unglue(line); {
	case s.profile != nil:
		s.profile.line(line)
		if findCrash(line) >= 0 {
			s.otherLine(line)
		}
	case !s.frameLine(line):
		s.otherLine(line)
	}
	if l.unread == nil && len(l.dumps) == 0 && l.current.current == nil {
		l.unread = otherForm(line)
	}
}

// writerOf returns the source of a line that is no header, and the line
// without the source's name. It is nil for a process that has begun no dump.
func (l *logReader) writerOf(line []byte) (*source, []byte) {
	name, rest := cutSource(line)
	if name == nil {
		return l.current, line
	}
	if string(name) == l.current.source {
		return l.current, rest
	}
	s := l.sources[string(name)]
	if s == nil && (findCrash(rest) >= 0 || l.likeHeader) {
		if s = l.source(name); !l.bare {
			l.current = s // the lines that continue a message have no prefix
		}
	}
	return s, rest
}

// header takes the line if it ends with the header that starts at the index.
func (l *logReader) header(line []byte, at int) bool {
	h, numbered := parseHeader(line[at:])
	var total int64
	if !numbered {
		var isProfile bool
		if total, isProfile = parseProfileHeader(line[at:]); !isProfile {
			return false
		}
	}
	s := l.current
	name, prefix := cutSource(line[:at])
	if name != nil {
		s = l.source(name)
	}
	l.current, l.bare, l.raw = s, at == 0 && numbered, false
	s.prefix = append(s.prefix[:0], prefix...)
	s.endProfile()
	if numbered {
		s.begin(h, countWords(prefix))
		return true
	}
	s.finish()
	d := &stacks.Dump{Line: l.number, Source: s.source, OnlyLeaked: starts(line[at:], leakHeader)}
	if d.OnlyLeaked && total == 0 {
		l.unread = errNoLeaks
		return true
	}
	s.profile = &counted{out: &l.collector, total: total, builder: l.start(d)}
	return true
}

func (s *source) endProfile() {
	if s.profile != nil {
		s.profile.finish()
		s.profile = nil
	}
}

// unglue removes a prefix that no space parts from the line, such as "12:".
func (s *source) unglue(line []byte) []byte {
	if len(s.prefix) == 0 || len(line) == 0 {
		return line
	}
	last := s.prefix[len(s.prefix)-1:]
	alike := line[0] == s.prefix[0] || isDigit(line[0]) && isDigit(s.prefix[0])
	if !alike || last[0] == ' ' || last[0] == '\t' {
		return line
	}
	rest := line
	for range bytes.Count(s.prefix, last) {
		var ok bool
		if _, rest, ok = bytes.Cut(rest, last); !ok {
			return line
		}
	}
	return rest
}

// unreadHeader notes a header that other text follows. One may be a mention;
// several on a line are a dump, which must not be passed over in silence.
func (l *logReader) unreadHeader(line []byte, at int) {
	rest := line[at+len(headerWord):]
	form := "has text after each of its lines, as in a CSV or table export; export the message column alone"
	switch {
	case has(rest, "<br") || has(rest, "&#") || has(rest, "</"):
		form = "is wrapped in HTML or XML; save it as plain text"
	case has(rest, ".go:"):
		form = "has lost its line breaks; save it again with them"
	case !has(rest, "]:") && !has(rest, "}:") && !isProfileHeader(line[at:]):
		return
	}
	l.unread = fmt.Errorf("%w: the dump at line %d %s", ErrNoDump, l.number, form)
	if findHeader(rest) >= 0 {
		l.err = l.unread
	}
}

// otherForm names what a line shows the input to be, if that is recognisable.
func otherForm(line []byte) error {
	var form string
	switch lead, _, isProfile := bytes.Cut(line, []byte(" profile: ")); {
	case isProfile && !has(lead, " ") && !starts(lead, "goroutine"):
		return wrongProfile(string(lead))
	case starts(line, "--- mutex:") || starts(line, "--- contention:"):
		return wrongProfile("block or mutex")
	case has(line, "g\x00o\x00r\x00o\x00"):
		form = "UTF-16 without a byte order mark; convert it to UTF-8"
	case has(line, "goroutine%20") || has(line, "goroutine+1"):
		form = "URL-encoded; decode it first"
	case has(line, "Z29yb3V0aW5lI") || starts(line, "H4sI"):
		form = "base64; decode it first"
	case has(line, headerWord) && has(line, `\]:`):
		form = "escaped as Markdown; copy the original text"
	case starts(line, "<html") || starts(line, "<!DOCTYPE") || starts(line, "<!doctype"):
		form = "an HTML page; fetch /debug/pprof/goroutine?debug=2"
	default:
		return nil
	}
	return fmt.Errorf("%w: the input is %s", ErrNoDump, form)
}

// finish returns the dumps. The input itself may be known to be cut short.
func (l *logReader) finish(cut bool) ([]*stacks.Dump, error) {
	for _, text := range l.partials {
		if len(text) > 0 {
			l.unterminated = true
			l.line(text, 0)
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	for _, s := range l.sources {
		s.endProfile()
		s.finish()
	}
	started := len(l.dumps) > 0
	dumps := slices.DeleteFunc(l.dumps, func(d *stacks.Dump) bool { return len(d.Tasks) == 0 })
	slices.SortStableFunc(dumps, func(a, b *stacks.Dump) int { return a.Line - b.Line })
	switch {
	case len(dumps) > 0:
		last := dumps[len(dumps)-1]
		last.Truncated = last.Truncated || cut
		return dumps, nil
	case started:
		return nil, fmt.Errorf("%w: the dump is cut off before its first goroutine", ErrNoDump)
	case l.unread != nil:
		return nil, l.unread
	case l.sawFrames:
		return nil, fmt.Errorf(`%w: there are frames, but no line like "goroutine 1 [running]:" above them`, ErrNoDump)
	}
	return nil, fmt.Errorf(`%w: no line like "goroutine 1 [running]:" or "goroutine profile: total 1"`, ErrNoDump)
}
