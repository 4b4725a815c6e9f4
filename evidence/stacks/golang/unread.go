package golang

import "bytes"

// doubt is a line that could not be read, in a place where a header may stand.
// If a whole frame comes next it was one, and its goroutine must be counted.
type doubt struct {
	open bool
	header
	prefixWords int
	call        call
	// lines counts the foreign lines since the last frame or likely header.
	lines int
}

// maxLinesAfterHeader is how many foreign lines may part a likely header from its frames.
const maxLinesAfterHeader = 3

// suspectHeader takes a foreign line. Any will do right after a goroutine's end.
// Elsewhere it must begin like a header, since logs hold other stack traces too.
func (t *traceback) suspectHeader(line []byte) {
	g, d := t.current, &t.doubt
	d.lines++
	at := -1
	if t.out.headerAt >= 0 {
		at = findHeader(line)
	}
	switch {
	case g != nil && !g.closed && (t.call.pending || !t.whole(g) || at < 0 && !t.blank && t.outermost(g) != "main.main"): // its frames go on
	case at >= 0:
		*d = doubt{open: true, prefixWords: countWords(line[:at]), lines: 1}
		d.header, _ = parseHeader(bytes.Clone(line[at:]))
	case g != nil && !g.ancestors && d.lines == 1 && !t.registers && !t.aside:
		*d = doubt{open: true, prefixWords: t.prefixWords, lines: 1}
	case d.id == 0 || d.lines > 1+maxLinesAfterHeader:
		d.open = false
	}
}

// unreadFrameLine takes the line if it is half of the frame that settles the doubt.
func (t *traceback) unreadFrameLine(line []byte) bool {
	d := &t.doubt
	if lead, function, arguments, ok := parseCall(line); ok && string(function) != "runtime.main" { // which only ever follows main.main
		d.call.set(lead, function, arguments, false)
		return true
	}
	p, ok := parsePosition(line)
	if !ok || !d.call.pending {
		return false
	}
	first := d.call
	t.beginUnread()
	t.call = first
	t.endFrame(p)
	return true
}

func (t *traceback) beginUnread() {
	h := t.doubt.header
	if h.id == 0 {
		h.id = -int64(t.out.Number) // no other goroutine has it
	}
	t.foreign, t.blank = false, true // the header itself does not part it from the goroutine before
	t.begin(h, t.doubt.prefixWords)
	t.current.unread = true
}
