package golang

import (
	"slices"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// goroutine is one block of a numbered dump.
type goroutine struct {
	scan.Stack
	id        int64
	parent    int64
	minutes   int
	locked    bool
	line      int
	arguments []byte
	lock      uint64
	// closed is set once no frame of its own can follow: ancestors' frames may.
	closed, ancestors bool
	// unread is set if its header could not be read, or was missing.
	unread bool
	// cut is set while the last line read promises another, or may be partial.
	cut bool
	// unavailable is set for a goroutine that was running on another thread.
	unavailable bool
	// apart is set when other text, or the lack of the usual blank line, parts
	// it from the goroutine before.
	apart bool
	// afterProse is set when a reporter's words come before it, and excerpted when something was left out in or after it.
	afterProse, excerpted bool
}

// traceback reads the numbered form: debug=2, runtime.Stack, panics and signals.
type traceback struct {
	out     *collector
	source  string
	builder *scan.Builder
	seen    map[int64]uint64 // a bit for each id in the dump

	current *goroutine // nil between goroutines
	// held is a running goroutine whose dump is not yet known. It is the first
	// of a new dump if the goroutine after it has been seen before.
	held  *goroutine
	spare *goroutine

	call        call
	prefixWords int
	doubt       doubt

	crash        string // announced, for the dump that comes next
	sinceCrash   int
	otherThreads bool // GOTRACEBACK=crash is repeating goroutines, thread by thread
	nextThread   bool // and has drawn the rule that comes before a thread's banner
	lastID       int64
	lastWhole    bool
	// What came since the last frame, and whether this dump has blank lines.
	blank, foreign, prose, spaced bool
	cutBefore                     bool // something was left out before the first header
	led                           bool // the dump began as the runtime's own do, with a crash or with the goroutine that wrote it
	aside                         bool // the frames in hand are the scheduler's or a race report's
	registers                     bool
}

// call is a function line that awaits its position line.
type call struct {
	function, arguments []byte
	pending, creator    bool
	lead                []byte
}

// A panic's message may run over several lines before the first goroutine.
const (
	maxLinesAfterCrash = 25
	maxSchedulerLines  = 300
)

func (t *traceback) begin(h header, prefixWords int) {
	if g := t.current; g != nil && g.id > 0 && t.foreign && !t.whole(g) {
		t.prose = true // A log line would not have taken the place of its last frames.
	}
	t.endGoroutine()
	g := t.spare
	if t.spare = nil; g == nil {
		g = &goroutine{}
	}
	*g = goroutine{
		Stack: scan.Stack{State: append(g.State[:0], h.state...), Frames: g.Frames[:0]},
		id:    h.id, minutes: h.minutes, locked: h.locked, line: t.out.Number,
		arguments: g.arguments[:0], cut: true, apart: t.foreign || t.spaced && !t.blank, afterProse: t.prose,
	}
	if t.crash != "" {
		t.endDump()
		t.startDump(g.line)
		t.builder.Dump.Crash, t.crash, t.led = t.crash, "", true
	}
	t.current, t.prefixWords = g, prefixWords
	t.spaced = t.spaced || t.blank && t.builder != nil
	t.blank, t.foreign, t.prose, t.aside, t.doubt = false, false, false, false, doubt{}
}

// frameLine takes the line if it is half of a frame.
func (t *traceback) frameLine(line []byte) bool {
	g := t.current
	if t.doubt.open && t.unreadFrameLine(line) {
		return true
	}
	if g != nil && t.call.pending && !t.doubt.open && !t.foreign && !t.blank {
		if n := t.out.positions[string(line)]; n != 0 && t.out.table.Frame(n).Func == string(t.call.function) {
			g.cut = false
			t.addFrame(n)
			return true
		}
	}
	lead, function, arguments, isCall := parseCall(line)
	if isCall && (g == nil || g.closed || t.foreign || t.blank) && t.startsStack(function) {
		t.doubt = doubt{open: true, prefixWords: countWords(lead)}
		return t.unreadFrameLine(line)
	}
	if g == nil {
		return false
	}
	if isCall {
		// Of two calls in a row, one is a foreign line that looks like a call.
		if !g.closed && (!t.call.pending || t.fits(lead) || !t.fits(t.call.lead)) {
			t.call.set(lead, function, arguments, false)
		}
	} else if p, ok := parsePosition(line); ok {
		if !t.call.pending && scan.Has(line, "+0x") && !p.offset {
			return false // It is a frame of the debug=1 form.
		}
		if n := t.endFrame(p); p.offset && len(t.out.positions) < maxPositions {
			t.out.positions[string(line)] = n
		}
	} else if function, parent, ok := parseCreator(line); !ok {
		return false
	} else if !g.closed {
		t.call.set(nil, function, nil, true)
		g.parent = parent
	}
	t.blank, t.foreign, t.prose, t.doubt.open, t.doubt.lines = false, false, false, false, 0
	return true
}

func (c *call) set(lead, function, arguments []byte, creator bool) {
	c.lead = append(c.lead[:0], lead...)
	c.function = append(c.function[:0], function...)
	c.arguments = append(c.arguments[:0], arguments...)
	c.pending, c.creator = true, creator
}

func (t *traceback) fits(lead []byte) bool {
	words := countWords(lead)
	return words == 0 || words == t.prefixWords
}

// endFrame returns the frame's number, or 0 if no call awaited a position.
func (t *traceback) endFrame(p position) uint32 {
	if !t.call.pending {
		return 0
	}
	n := t.out.table.Number(t.call.function, p.file, p.line)
	t.current.cut = t.out.Unterminated && !p.offset
	t.addFrame(n)
	return n
}

func (t *traceback) addFrame(n uint32) {
	g, c := t.current, &t.call
	if c.pending = false; c.creator {
		g.Creator, g.closed = n, true
		return
	}
	g.Frames = append(g.Frames, n)
	// Only some forms show generated and runtime frames, and a duration is no address.
	if !scan.Starts(c.function, "runtime.") && !strings.HasPrefix(t.out.table.Frame(n).File, "<") && string(c.function) != "time.Sleep" {
		g.arguments = append(g.arguments, c.arguments...)
	}
	if g.lock == 0 && scan.Ends(c.function, "Mutex).lockSlow") {
		// An address marked with "?" may be stale, and fails to parse.
		g.lock, _ = strconv.ParseUint(string(c.arguments), 0, 64)
	}
}

// otherLine takes a line that is neither a header nor half of a frame.
func (t *traceback) otherLine(line []byte) {
	g := t.current
	if t.sinceCrash++; t.sinceCrash > maxLinesAfterCrash {
		t.crash = ""
	}
	switch {
	case scan.Ends(line, "frames elided..."):
	case isElision(line):
		t.noteElision()
	case len(line) == 0 || g != nil && countWords(line) == t.prefixWords && !t.call.pending && !isRegister(line):
		t.blank = true // but for its prefix
	case (g != nil || t.doubt.open) && scan.Ends(line, "stack unavailable"):
		if t.doubt.open {
			t.beginUnread()
		}
		t.current.unavailable, t.current.cut = true, false
	case g != nil && scan.Has(line, "[originating from goroutine "):
		g.closed, g.ancestors, t.doubt.open = true, true, false
	case scan.Ends(line, "WARNING: DATA RACE"):
		t.aside, t.foreign, t.doubt.open = true, true, false
	case scan.Ends(line, "runtime stack:"):
		t.endGoroutine()
		t.aside = true
		t.sinceCrash = -maxSchedulerLines // the scheduler's frames come before the first goroutine
	case isRegister(line):
		t.registers = true
	case t.registers && scan.Ends(line, "-----") && !scan.Ends(line, "------"):
		t.otherThreads, t.nextThread = true, true
	default:
		t.foreignLine(line)
	}
}

func (t *traceback) foreignLine(line []byte) {
	t.foreign, t.prose, t.cutBefore = true, t.prose || isProse(line), false
	if i := findCrash(line); i >= 0 {
		if t.nextThread {
			t.nextThread = false
		} else if g := t.current; g == nil && t.crash == "" || g != nil && (line[i] == 'S' || t.fits(line[:i])) {
			t.crash, t.sinceCrash = string(line[i:min(len(line), i+200)]), 0
		}
		return
	}
	t.suspectHeader(line)
	// An unterminated last line that is the start of a header was cut short.
	if _, word := scan.CutLastWord(line); t.out.Unterminated && t.current != nil {
		t.current.cut = t.current.cut || scan.Has(line, headerWord) || strings.HasPrefix(headerWord, string(word))
	}
}

// isRegister matches "rip    0x4859e1" and the like, which end a signal's output.
func isRegister(line []byte) bool {
	lead, value := scan.CutLastWord(line)
	_, name := scan.CutLastWord(scan.TrimRight(lead))
	return scan.Starts(value, "0x") && (string(name) == "rip" || string(name) == "eip" || string(name) == "pc")
}

func (t *traceback) endGoroutine() {
	g := t.current
	if g == nil {
		return
	}
	g.cut = g.cut || t.call.pending
	t.current, t.call.pending = nil, false
	repeated := g.id != 0 && t.seen[g.id>>6]&(1<<(g.id&63)) != 0
	if repeated && t.otherThreads {
		return
	}
	// Only the goroutine that writes a dump, which comes first, is running with its stack on show.
	leads := string(g.State) == "running" && !g.unavailable && t.builder != nil && t.lastID != 0 && !t.otherThreads
	if repeated || leads && g.apart && (t.led || !g.afterProse) {
		first := t.held
		if t.held = nil; leads && first != nil {
			t.add(first)
			first = nil
		}
		t.endDump()
		t.held = first
	} else if leads {
		t.release()
		t.held = g
		return
	}
	t.release()
	t.add(g)
}

func (t *traceback) release() {
	if t.held != nil {
		t.add(t.held)
		t.held = nil
	}
}

func (t *traceback) startDump(line int) {
	t.builder = t.out.start(&stacks.Dump{Line: line, Source: t.source, Truncated: t.cutBefore})
	t.seen = map[int64]uint64{}
	t.cutBefore, t.registers, t.otherThreads, t.spaced, t.lastID = false, false, false, false, 0
}

const maxLocks = 8

func (t *traceback) add(g *goroutine) {
	if t.builder == nil {
		t.startDump(g.line)
		t.led = string(g.State) == "running"
	}
	if g.excerpted || g.afterProse && len(t.seen) > 0 {
		t.builder.Dump.Truncated = true
	}
	t.spare, t.lastID, t.lastWhole = g, g.id, t.whole(g)
	if g.id == 0 {
		return
	}
	t.seen[g.id>>6] |= 1 << (g.id & 63)
	if g.unread {
		t.builder.Dump.Unread++
		if len(g.State) == 0 {
			g.State = append(g.State, stateOf(t.out.table.Frames(g.Frames))...)
		}
	}
	group := t.builder.Add(&g.Stack, 1, g.line)
	group.IDs = append(group.IDs, g.id)
	group.Arguments = append(group.Arguments, checksum(g.arguments))
	group.Parents = append(group.Parents, g.parent)
	group.Minutes = max(group.Minutes, g.minutes)
	if g.lock != 0 && len(group.Wants) < maxLocks && !slices.Contains(group.Wants, g.lock) {
		group.Wants = append(group.Wants, g.lock)
	}
}

// whole reports whether the block was read to its end. Every goroutine names
// its creator, but for the main one and those that C threads call in on.
func (t *traceback) whole(g *goroutine) bool {
	switch {
	case g.cut:
		return false
	case g.closed || g.unavailable || g.locked || g.id == 0:
		return true
	}
	return scan.HasPrefix(t.outermost(g), "main.main", "main.init", "runtime.") || g.id == 1 && t.blank
}

func (t *traceback) outermost(g *goroutine) string {
	if len(g.Frames) == 0 {
		return ""
	}
	return t.out.table.Frame(g.Frames[len(g.Frames)-1]).Func
}

func (t *traceback) endDump() {
	t.release()
	if t.builder == nil {
		return
	}
	d := t.builder.Dump
	d.Truncated = d.Truncated || d.Unread > 0 || !t.lastWhole || strings.HasPrefix(d.Crash, "SIG") && !t.registers
	t.builder, t.seen = nil, nil
}

func (t *traceback) finish() {
	t.endGoroutine()
	t.endDump()
}
