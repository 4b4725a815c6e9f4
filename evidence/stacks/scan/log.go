// Package scan has what the readers of every runtime share: it takes lines out
// of a log's wrappings, and gathers stacks into groups.
package scan

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// The limits on one log.
const (
	MaxLineBytes = 64 << 20
	MaxLines     = 50_000_000
	// maxSources bounds the processes that are followed at once.
	maxSources = 10_000
)

var (
	// ErrNoDump is wrapped by the error for an input without a readable dump.
	ErrNoDump = errors.New("no dump found")
	// ErrTooLarge is wrapped by the error for an input past a limit.
	ErrTooLarge = errors.New("too large")
)

// TooLarge is the error for something past a limit in bytes.
func TooLarge(what string, limit int) error {
	return fmt.Errorf("%w: %s is over the limit of %d MiB", ErrTooLarge, what, limit>>20)
}

// Reader finds one runtime's dumps among the lines of a log. A line may still have a prefix,
// such as a timestamp, and is valid only during the call.
type Reader interface {
	// Header is asked of every line. It returns where text that opens a dump or a task starts, or -1.
	// It takes the line, unless that text is quoted or escaped, and must be unwrapped first.
	Header(line []byte) (at int, taken bool)
	// Line gets every line that is no header, unless another reader took the last one.
	Line(line []byte)
	// Frame is a shortcut, tried first while the dump in hand has no wrapping. It takes a line that is plainly part of a stack.
	Frame(line []byte) bool
	// Finish returns the dumps. With none, an error says what was met instead, if anything was.
	Finish() ([]*stacks.Dump, error)
}

// Log is an input that is being read.
type Log struct {
	// Number counts the lines so far.
	Number int
	// Unterminated is set for a last line that has no line break.
	Unterminated bool
	// Writer is the process that the prefix before a quoted field names, while the lines in that field are read.
	Writer []byte
	// Err ends the reading, once a reader sets it.
	Err error

	readers []Reader
	// current took the last header, and raw is set if that had no wrapping.
	current Reader
	raw     bool
	// depth is how many quoted fields hold the line in hand.
	depth int
	// fields holds, for each depth, the text that opens the field which carries the dump, such as `"msg":"`.
	fields   [maxQuoting + 1][]byte
	partials map[string][]byte
}

// Source finds the process of a name among a reader's, and starts one that is new. One too many ends the reading.
func Source[S any](l *Log, sources map[string]*S, name []byte, start func(name string) *S) *S {
	s := sources[string(name)]
	if s == nil {
		if len(sources) == maxSources {
			l.Err = fmt.Errorf("%w: the log holds dumps of over %d processes", ErrTooLarge, maxSources)
		}
		s = start(string(name))
		sources[string(name)] = s
	}
	return s
}

// Read returns the dumps in the text, in the order in which they start. With none, the error may be nil.
func (l *Log) Read(text io.Reader, readers ...Reader) ([]*stacks.Dump, error) {
	l.readers = readers
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxLineBytes)
	searched := 0 // A long line is searched once, however it arrives.
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			i, searched = i+searched, 0
			return i + 1, data[:i], nil
		}
		if atEOF && len(data) > 0 {
			l.Unterminated, searched = true, 0
			return len(data), data, nil
		}
		searched = len(data)
		return 0, nil, nil
	})
	for l.Err == nil && lines.Scan() {
		if l.Number++; l.Number > MaxLines {
			return nil, fmt.Errorf("%w: the input has over %d lines; cut the dump out of it", ErrTooLarge, MaxLines)
		}
		l.record(lines.Bytes())
	}
	err := lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, TooLarge(fmt.Sprintf("line %d", l.Number+1), MaxLineBytes)
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, err
	}
	return l.finish(err != nil)
}

// shortLine is longer than any frame's line, and shorter than an escaped dump.
const shortLine = 400

// record takes one line of the input.
func (l *Log) record(line []byte) {
	if l.raw && len(line) < shortLine && bytes.IndexByte(line, noBreakByte) < 0 && l.current.Frame(TrimRight(line)) {
		return
	}
	if text, whole := l.joinContainerRecord(line); whole {
		l.line(text)
		l.raw = l.raw && len(text) == len(line)
	}
}

func (l *Log) line(line []byte) {
	line, marker := TrimRight(plainText(line)), -1
	for _, r := range l.readers {
		at, taken := r.Header(line)
		if taken {
			l.current, l.raw = r, at == 0 && l.depth == 0
			return
		}
		if marker < 0 {
			marker = at
		}
	}
	if len(line) > 0 && l.unquote(line, marker) {
		return
	}
	for _, r := range l.readers {
		if l.current == nil || l.current == r {
			r.Line(line)
		}
	}
}

// finish returns the dumps. The input itself may be known to be cut short.
func (l *Log) finish(cut bool) (dumps []*stacks.Dump, met error) {
	for _, text := range l.partials {
		if len(text) > 0 && l.Err == nil {
			l.Unterminated = true
			l.line(text)
		}
	}
	for _, r := range l.readers {
		found, err := r.Finish()
		dumps, met = append(dumps, found...), cmp.Or(met, err)
	}
	if l.Err != nil || len(dumps) == 0 {
		return nil, cmp.Or(l.Err, met)
	}
	slices.SortStableFunc(dumps, func(a, b *stacks.Dump) int { return a.Line - b.Line })
	last := dumps[len(dumps)-1]
	last.Truncated = last.Truncated || cut
	return dumps, nil
}
