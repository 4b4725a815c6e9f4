// Package golang reads Go's goroutine dumps, in every form.
package golang

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// collector is what the readers of all sources in one input share.
type collector struct {
	*scan.Log
	table *scan.FrameTable
	dumps []*stacks.Dump
	// headerAt is where the line in hand has the start of a header, or -1. It saves a second search.
	headerAt int
	// positions has the frames of the first position lines, since most come again and again.
	positions map[string]uint32
}

const maxPositions = 1 << 13

func (c *collector) start(d *stacks.Dump) *scan.Builder {
	c.dumps = append(c.dumps, d)
	return c.table.NewBuilder(d)
}

// source reads the lines of one process.
type source struct {
	traceback
	profile *counted
	// prefix is what stood before the last header.
	prefix []byte
	// countLine is the last line, at countAt, that may be the start of a debug=1 record outside a profile.
	countLine []byte
	countAt   int
}

// logReader finds dumps among the lines of a log, and keeps apart those of
// the processes that share the log.
type logReader struct {
	collector
	sources map[string]*source
	current *source
	// bare is set while the current dump has no prefix.
	bare bool
	// unread names a form that was met and not read. It is the error if no dump is found.
	unread error
}

// NewReader makes the reader of Go's text forms.
func NewReader(log *scan.Log) scan.Reader {
	l := &logReader{collector: collector{Log: log, table: scan.NewFrameTable(stacks.Go, completeFrame), positions: map[string]uint32{}}, sources: map[string]*source{}}
	l.current = l.source(nil)
	return l
}

func (l *logReader) source(name []byte) *source {
	return scan.Source(l.Log, l.sources, name, func(name string) *source {
		return &source{traceback: traceback{out: &l.collector, source: name}}
	})
}

func (l *logReader) Frame(line []byte) bool {
	if l.bare && len(line) == 0 {
		l.current.blank = true // This spares every reader a search for a header.
		return true
	}
	return l.bare && !scan.Starts(line, headerWord) && l.current.frameLine(line)
}

func (l *logReader) Header(line []byte) (at int, taken bool) {
	if l.Writer != nil {
		l.current = l.source(l.Writer)
	}
	if l.headerAt = findHeader(line); l.headerAt < 0 && l.SeeksField() && bytes.IndexByte(line, '"') >= 0 {
		return findCrash(line), false
	}
	return l.headerAt, l.headerAt >= 0 && l.header(line, l.headerAt)
}

func (l *logReader) Line(line []byte) {
	if len(line) == 0 && l.current.profile == nil {
		l.current.blank = true
		return
	}
	if l.headerAt >= 0 {
		l.unreadHeader(line, l.headerAt)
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
	case !s.frameLine(line) && !l.headless(s, line):
		s.otherLine(line)
	}
	if l.unread == nil && len(l.dumps) == 0 && l.current.current == nil {
		l.unread = otherForm(line)
	}
}

// writerOf returns the source of a line that is no header, and the line
// without the source's name. It is nil for a process that has begun no dump.
func (l *logReader) writerOf(line []byte) (*source, []byte) {
	name, rest := scan.CutSource(line)
	if name == nil {
		return l.current, line
	}
	if string(name) == l.current.source {
		return l.current, rest
	}
	s := l.sources[string(name)]
	if s == nil && (findCrash(rest) >= 0 || l.headerAt >= 0) {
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
	name, prefix := scan.CutSource(line[:at])
	if name != nil {
		s = l.source(name)
	}
	l.current, l.bare = s, at == 0 && numbered
	s.prefix = append(s.prefix[:0], prefix...)
	s.endProfile()
	if numbered {
		s.begin(h, countWords(prefix))
		return true
	}
	s.finish()
	d := &stacks.Dump{Line: l.Number, Source: s.source, OnlyLeaked: scan.Starts(line[at:], leakHeader)}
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
	alike := line[0] == s.prefix[0] || scan.IsDigit(line[0]) && scan.IsDigit(s.prefix[0])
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
	case scan.Has(rest, "<br") || scan.Has(rest, "&#") || scan.Has(rest, "</"):
		form = "is wrapped in HTML or XML; save it as plain text"
	case scan.Has(rest, ".go:"):
		form = "has lost its line breaks; save it again with them"
	case !scan.Has(rest, "]:") && !scan.Has(rest, "}:") && !isProfileHeader(line[at:]):
		return
	}
	l.unread = fmt.Errorf("%w: the dump at line %d %s", scan.ErrNoDump, l.Number, form)
	if findHeader(rest) >= 0 {
		l.Err = l.unread
	}
}

// otherForm names what a line shows the input to be, if that is recognisable.
func otherForm(line []byte) error {
	var form string
	switch lead, _, isProfile := bytes.Cut(line, []byte(" profile: ")); {
	case isProfile && !scan.Has(lead, " ") && !scan.Starts(lead, "goroutine"):
		return wrongProfile(string(lead))
	case scan.Starts(line, "--- mutex:") || scan.Starts(line, "--- contention:"):
		return wrongProfile("block or mutex")
	case scan.Has(line, "g\x00o\x00r\x00o\x00"):
		form = "UTF-16 without a byte order mark; convert it to UTF-8"
	case scan.Has(line, "goroutine%20") || scan.Has(line, "goroutine+1"):
		form = "URL-encoded; decode it first"
	case scan.Has(line, "Z29yb3V0aW5lI") || scan.Starts(line, "H4sI"):
		form = "base64; decode it first"
	case scan.Has(line, headerWord) && scan.Has(line, `\]:`):
		form = "escaped as Markdown; copy the original text"
	case scan.Starts(line, "<html") || scan.Starts(line, "<!DOCTYPE") || scan.Starts(line, "<!doctype"):
		form = "an HTML page; fetch /debug/pprof/goroutine?debug=2"
	default:
		return nil
	}
	return fmt.Errorf("%w: the input is %s", scan.ErrNoDump, form)
}

func (l *logReader) Finish() ([]*stacks.Dump, error) {
	for _, s := range l.sources {
		s.endProfile()
		s.finish()
	}
	started := len(l.dumps) > 0
	dumps := slices.DeleteFunc(l.dumps, func(d *stacks.Dump) bool { return len(d.Tasks) == 0 })
	switch {
	case len(dumps) > 0:
		dumps = withoutStrays(dumps)
		describe(dumps)
		return dumps, nil
	case started:
		return nil, fmt.Errorf("%w: the dump is cut off before its first goroutine", scan.ErrNoDump)
	}
	return nil, l.unread
}
