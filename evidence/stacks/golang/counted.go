package golang

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// counted reads the debug=1 form, in which a record gives a number of
// goroutines, their program counters, and then the frames by name.
type counted struct {
	out     *collector
	builder *scan.Builder
	total   int64
	sum     int64
	records []record
	// outermost is the last counter of the open record that may have a name.
	outermost []uint64
	// whole is set once the open record was read to its end.
	whole bool
	// excerpt is set if no line gave the total, and labelled once a record has had labels.
	excerpt, labelled bool
}

type record struct {
	count, line int
	frames      []uint32
	// leading holds the innermost counters, of which the first `hidden` belong
	// to runtime frames that the form leaves unnamed.
	leading []uint64
	hidden  int
}

const (
	maxLeading = 8
	maxCount   = 1 << 30
)

func (c *counted) line(line []byte) {
	if count, counters, ok := parseCount(line); ok {
		if count <= c.total-c.sum {
			c.beginRecord(count, counters, c.out.Number)
		}
	} else if f, ok := parseCountedFrame(line); ok {
		c.frame(f)
	} else if len(line) == 0 {
		c.whole = len(c.records) > 0
	} else if scan.Has(line, "# labels: ") {
		c.labelled = true
	}
}

// parseCount reads "12 @ 0x43e52e 0x44fa38", whose counters may have been shortened or left out.
func parseCount(line []byte) (count int64, counters []byte, ok bool) {
	at := scan.Index(line, " @ 0x")
	if at < 0 {
		at = scan.LastIndexByte(line, '@') - 1
	}
	if at < 0 || line[at] != ' ' {
		return 0, nil, false
	}
	counters = bytes.TrimSpace(line[at+len(" @"):])
	lead, word := scan.CutLastWord(line[:at])
	count, rest, ok := scan.CutNumber(word)
	// A block or mutex profile has a number of cycles before its count.
	_, afterCycles, hasCycles := scan.CutNumber(bytes.TrimLeft(lead, "> \t"))
	return count, counters, ok && len(rest) == 0 && 0 < count && count <= maxCount && (!hasCycles || string(afterCycles) != " ") &&
		(len(counters) == 0 || scan.Starts(counters, "0x") || isElision(counters))
}

func (c *counted) beginRecord(count int64, counters []byte, line int) {
	r := record{count: int(count), line: line, hidden: -1}
	words := bytes.Fields(counters)
	for _, word := range words[:min(len(words), maxLeading)] {
		r.leading = append(r.leading, address(word))
	}
	// The very last counter is runtime.goexit, which goes unnamed.
	c.outermost = c.outermost[:0]
	for _, word := range words[max(0, len(words)-2):] {
		c.outermost = append(c.outermost, address(word))
	}
	c.records, c.sum = append(c.records, r), c.sum+count
	// A goroutine that has not started yet has no frame to name.
	c.whole = len(words) <= 2 && !c.out.Unterminated
}

// countedFrame is a line such as "#	0x4dc9cf	sync.(*RWMutex).RLock+0x2f	sync/rwmutex.go:74".
type countedFrame struct {
	counter  uint64
	function []byte
	position
}

// parseCountedFrame does without the "#" at the start of a line, which Markdown takes for a heading.
func parseCountedFrame(line []byte) (f countedFrame, ok bool) {
	if at := scan.Index(line, "+0x"); at < 1 || line[at-1] == ' ' {
		return f, false
	}
	if scan.Has(line, "#011") {
		line = bytes.ReplaceAll(line, []byte("#011"), []byte("\t"))
	}
	call, rest, _ := bytes.Cut(line, []byte("+0x"))
	colon, gap := bytes.LastIndexByte(rest, ':'), bytes.IndexAny(rest, " \t")
	at := max(scan.Index(call, "\t0x"), scan.Index(call, " 0x")) + 1
	if gap < 0 || colon < gap || !scan.Starts(call[at:], "0x") || !scan.Has(call[:at], "#") && len(bytes.Trim(call[:at], "> \t")) > 0 {
		return f, false
	}
	number, tail, ok := scan.CutNumber(rest[colon+1:])
	end := bytes.IndexAny(call[at:], " \t")
	if !ok || len(tail) > 0 || end < 0 {
		return f, false
	}
	// A frame's address is one less than its counter, which is a return address.
	f.counter, f.function = address(call[at:at+end])+1, bytes.TrimSpace(call[at+end:])
	f.file, f.line = bytes.TrimSpace(rest[gap:colon]), int(number)
	return f, len(f.function) > 0
}

func (c *counted) frame(f countedFrame) {
	if c.excerpt && (len(c.records) == 0 || isInnermost(f.function) && len(c.records[len(c.records)-1].frames) > 0) {
		c.beginRecord(1, nil, c.out.Number) // The line with its count was left off.
		c.builder.Dump.Unread++
	}
	if len(c.records) == 0 {
		return
	}
	r := &c.records[len(c.records)-1]
	if len(r.frames) == 0 {
		r.hidden = slices.Index(r.leading, f.counter)
	}
	r.frames = append(r.frames, c.out.table.Number(f.function, f.file, f.line))
	c.whole = slices.Contains(c.outermost, f.counter)
}

func address(word []byte) uint64 {
	n, _ := strconv.ParseUint(string(word), 0, 64) // 0 matches no counter
	return n
}

func (c *counted) finish() {
	d := c.builder.Dump
	d.Truncated = c.sum < c.total || !c.whole || d.OnlyLeaked || c.excerpt
	seen := map[string]bool{}
	for i, state := range inferStates(c.records, c.out.table, d.OnlyLeaked) {
		r := c.records[i]
		if c.excerpt && !c.labelled {
			// Only labels part the goroutines of one stack, so the same stack again is from another time.
			key := fmt.Sprint(r.leading, r.frames)
			if seen[key] && len(r.frames) > 0 {
				c.builder = c.out.start(&stacks.Dump{Line: r.line, Source: d.Source, Truncated: true})
				clear(seen)
			}
			seen[key] = true
		}
		if len(r.frames) > 0 || !c.excerpt {
			addCounted(c.builder, state, r.frames, r.count, r.line)
		}
	}
}

// addCounted adds goroutines of a form that prints no states, with the one that was inferred.
func addCounted(b *scan.Builder, state string, frames []uint32, count, line int) {
	if b.Dump.OnlyLeaked {
		state = cmp.Or(state, "waiting") + leakedState
	}
	b.Add(&scan.Stack{State: []byte(state), Frames: frames}, count, line)
}
