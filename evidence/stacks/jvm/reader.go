// Package jvm reads the thread dumps of a Java virtual machine, in every form.
package jvm

import (
	"bytes"
	"fmt"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

const (
	banner    = "Full thread dump"
	stateLead = "java.lang.Thread.State: "
)

// reader finds dumps among the lines of a log, and keeps apart those of the processes that share the log.
type reader struct {
	*scan.Log
	frames  *frameTable
	sources map[string]*source
	current *source
	dumps   []*stacks.Dump
	// stamp and pid are from the lines that come before a dump, and lone is a line with nothing but a name in quotes.
	stamp, pid, lone []byte
}

// NewReader makes the reader of the JVM's text and JSON forms.
func NewReader(log *scan.Log) scan.Reader {
	r := &reader{Log: log, frames: newFrameTable(), sources: map[string]*source{}}
	r.current = r.source(nil)
	return r
}

func (r *reader) source(name []byte) *source {
	return scan.Source(r.Log, r.sources, name, func(name string) *source { return &source{reader: r, name: name} })
}

// enter turns to the process that a header's prefix names.
func (r *reader) enter(prefix []byte) *source {
	name, _ := scan.CutSource(prefix)
	if name == nil {
		name = r.Writer
	}
	if name != nil {
		r.current = r.source(name)
	}
	return r.current
}

func (r *reader) Frame(line []byte) bool {
	s := r.current
	if s.thread != nil && s.section == inThreads && scan.Starts(line, "\t- ") {
		s.blank = false
		return s.lockLine(line)
	}
	return (scan.Starts(line, "\tat ") || scan.Starts(line, "    at ")) && s.frameLine(line)
}

func (r *reader) Header(line []byte) (at int, taken bool) {
	at, read := r.findHeader(line)
	if at < 0 || read == nil || scan.Has(line[at:], `\n`) && !isJSON(line[at:]) || scan.Has(line[at:], "#012") {
		return at, false
	}
	read(r.enter(line[:at]), line[at:])
	return at, true
}

// findHeader returns where a dump, a section or a thread starts, and what reads it. That is nil if the text is quoted.
func (r *reader) findHeader(line []byte) (at int, read func(*source, []byte)) {
	if at = scan.Index(line, banner); at >= 0 {
		if !scan.Ends(line, ":") && !scan.Ends(line, banner) {
			return at, nil
		}
		return at, (*source).beginDump
	}
	if at = scan.Index(line, "Java-level deadlock:"); at >= 0 {
		if !scan.Ends(line, ":") {
			return at, nil
		}
		return at, (*source).beginDeadlocks
	}
	if bytes.IndexByte(line, '"') < 0 {
		if at = scan.Index(line, stateLead); at >= 0 && r.current.dump == nil {
			return at, (*source).stateHeader
		}
		if scan.Ends(line, ")") && scan.Has(line, ": (state = ") {
			return scan.Index(line, "Thread "), (*source).forcedHeader
		}
		return -1, nil
	}
	read = (*source).beginJSON
	if at = findJSON(line); at < 0 || r.current.json != nil && scan.Starts(line[at:], `"threads"`) {
		at, read = findThread(line), (*source).threadHeader
	}
	if at > 0 && line[at-1] == '\\' {
		return len(bytes.TrimRight(line[:at], `\`)), nil
	}
	return at, read
}

func (r *reader) Line(line []byte) {
	s := r.current
	name, rest := scan.CutSource(line)
	if name == nil {
		name = r.Writer
	}
	if name != nil && string(name) != s.name {
		s = r.sources[string(name)]
	}
	r.notePreamble(rest)
	if s != nil && s.dump != nil {
		s.line(rest)
	}
}

// notePreamble keeps what stands on a line of its own before a dump or a thread.
func (r *reader) notePreamble(line []byte) {
	if r.lone = r.lone[:0]; scan.Ends(line, `"`) && scan.Starts(bytes.TrimLeft(line, " "), `"`) {
		r.lone = append(r.lone, bytes.Trim(line, ` "`)...)
	}
	_, word := scan.CutLastWord(line)
	if _, rest, ok := scan.CutNumber(word); ok && len(rest) == 0 && len(word) == len(line) {
		r.pid = append(r.pid[:0], word...)
	} else if ok && bytes.Count(word, []byte(":")) == 2 {
		r.stamp = append(r.stamp[:0], word...)
	}
}

func (r *reader) Finish() ([]*stacks.Dump, error) {
	begun := false
	for _, s := range r.sources {
		begun = begun || s.dump != nil
		s.finish()
	}
	if begun && len(r.dumps) == 0 {
		return nil, fmt.Errorf("%w: no thread of the dump has a stack", scan.ErrNoDump)
	}
	return r.dumps, nil
}
