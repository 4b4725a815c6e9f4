package golang

import (
	"bytes"
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// An excerpt is what somebody chose from a dump for a bug report. It counts as
// truncated, so that nothing is proved from who is absent.

// isElision matches "...", "[ ... 200 more ... ]", "<snip>" and the like.
func isElision(line []byte) bool {
	text := bytes.Trim(line, "[]<>(){}/#*-` \t")
	return scan.Starts(text, "..") || scan.Starts(text, "…") || scan.Starts(text, ". . .") ||
		slices.ContainsFunc([]string{"snip", "snipped", "cut", "truncated", "omitted", "elided"}, func(word string) bool { return bytes.EqualFold(text, []byte(word)) })
}

// isProse tells a reporter's words, and the fences around them, from the lines that a program logs during a dump.
func isProse(line []byte) bool {
	text := bytes.TrimLeft(line, "> \t")
	if len(text) < 2 {
		return false
	}
	sentence := 'A' <= text[0] && text[0] <= 'Z' && (text[1] == ' ' || 'a' <= text[1] && text[1] <= 'z')
	return sentence || scan.Ends(text, ":") || scan.HasPrefix(string(text[:2]), "``", "~~", "//", "#", "(", "<", "*") ||
		slices.ContainsFunc([]string{" more", " similar", " like th", " omitted", " same", " others"}, func(word string) bool { return scan.Has(text, word) })
}

// noteElision takes a mark for something left out, before a dump or in it.
func (t *traceback) noteElision() {
	t.foreign, t.prose = true, true
	if t.current == nil {
		t.cutBefore = true
	} else if t.doubt.lines <= maxLinesAfterHeader {
		t.current.excerpted = true
	}
}

// startsStack reports whether a call that no header precedes is the first of another goroutine.
func (t *traceback) startsStack(function []byte) bool {
	switch g := t.current; {
	case t.aside || t.registers && t.crash == "":
		return false
	case g == nil:
		return t.crash == ""
	case g.ancestors:
		return false
	case g.closed:
		return true
	}
	return isInnermost(function) && !scan.HasPrefix(t.outermost(t.current), "runtime.") && len(t.current.Frames) > 0
}

// isInnermost matches the calls in which a goroutine parks, above which only the runtime's own can stand.
func isInnermost(function []byte) bool {
	return scan.Has(function, ".runtime_Sem") || scan.Has(function, ".runtime_pollWait") || scan.Has(function, ".runtime_notifyListWait") ||
		string(function) == "runtime.gopark" || string(function) == "time.Sleep"
}

// headless takes a line of the debug=1 form that no "goroutine profile" line has announced.
// Only a frame starts the excerpt, since a log may well have a line such as "3 @ 0x1000".
func (l *logReader) headless(s *source, line []byte) bool {
	if scan.Has(line, " @") {
		s.countLine, s.countAt = append(s.countLine[:0], line...), l.Number
		return false
	}
	if _, ok := parseCountedFrame(line); !ok || l.unread != nil {
		return false
	}
	count, counters, ok := parseCount(s.countLine)
	if !ok && scan.Has(s.countLine, " @ 0x") {
		return false // It is a heap, block or mutex profile.
	}
	s.finish()
	s.profile, l.bare = &counted{out: &l.collector, total: maxCount, excerpt: true}, false
	s.profile.builder = l.start(&stacks.Dump{Line: l.Number, Source: s.source})
	if ok {
		s.profile.builder.Dump.Line = s.countAt
		s.profile.beginRecord(count, counters, s.countAt)
	}
	s.countLine = s.countLine[:0]
	s.profile.line(line)
	return true
}

// withoutStrays drops the stacks that have no header and stand apart from every dump, unless they are all there is.
func withoutStrays(dumps []*stacks.Dump) []*stacks.Dump {
	stray := func(d *stacks.Dump) bool {
		return d.Unread == d.Tasks.Count() && !slices.ContainsFunc(d.Tasks, func(g *stacks.Group) bool { return len(g.IDs) > 0 && slices.Max(g.IDs) > 0 })
	}
	if kept := slices.DeleteFunc(slices.Clone(dumps), stray); len(kept) > 0 {
		return kept
	}
	return dumps
}
