package golang

import (
	"bytes"
	"cmp"
	"strconv"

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
	if lead, counters, ok := bytes.Cut(line, []byte(" @ 0x")); ok {
		_, word := scan.CutLastWord(lead)
		if count, rest, ok := scan.CutNumber(word); ok && len(rest) == 0 && count > 0 && count <= c.total-c.sum {
			c.beginRecord(int(count), line[len(line)-len(counters)-2:])
		}
		return
	}
	if len(c.records) == 0 {
		return
	}
	if len(line) == 0 {
		c.whole = true
	} else if scan.Has(line, "+0x") {
		c.frame(bytes.ReplaceAll(line, []byte("#011"), []byte("\t")))
	}
}

func (c *counted) beginRecord(count int, counters []byte) {
	r := record{count: count, line: c.out.Number, hidden: -1}
	words := bytes.Fields(counters)
	for _, word := range words[:min(len(words), maxLeading)] {
		r.leading = append(r.leading, address(word))
	}
	// The very last counter is runtime.goexit, which goes unnamed.
	c.outermost = c.outermost[:0]
	for _, word := range words[max(0, len(words)-2):] {
		c.outermost = append(c.outermost, address(word))
	}
	c.records, c.sum = append(c.records, r), c.sum+int64(count)
	// A goroutine that has not started yet has no frame to name.
	c.whole = len(words) <= 2 && !c.out.Unterminated
}

// frame reads "#	0x4dc9cf	sync.(*RWMutex).RLock+0x2f	sync/rwmutex.go:74".
func (c *counted) frame(line []byte) {
	call, rest, ok := bytes.Cut(line, []byte("+0x"))
	colon := bytes.LastIndexByte(rest, ':')
	gap := bytes.IndexAny(rest, " \t")
	at := max(scan.Index(call, "\t0x"), scan.Index(call, " 0x"))
	if !ok || gap < 0 || colon < gap || at < 0 || !scan.Has(call[:at], "#") {
		return
	}
	number, tail, ok := scan.CutNumber(rest[colon+1:])
	words := bytes.Fields(call[at:])
	if !ok || len(tail) > 0 || len(words) < 2 {
		return
	}
	// A frame's address is one less than its counter, which is a return address.
	counter := address(words[0]) + 1
	function := bytes.TrimSpace(call[at+1+len(words[0]):])
	r := &c.records[len(c.records)-1]
	for i, leading := range r.leading {
		if len(r.frames) == 0 && r.hidden < 0 && leading == counter {
			r.hidden = i
		}
	}
	r.frames = append(r.frames, c.out.table.Number(function, bytes.TrimSpace(rest[gap:colon]), int(number)))
	c.whole = counter == c.outermost[0] || counter == c.outermost[len(c.outermost)-1]
}

func address(word []byte) uint64 {
	n, _ := strconv.ParseUint(string(word), 0, 64) // 0 matches no counter
	return n
}

func (c *counted) finish() {
	for i, state := range inferStates(c.records, c.out.table, c.builder.Dump.OnlyLeaked) {
		r := c.records[i]
		addCounted(c.builder, state, r.frames, r.count, r.line)
	}
	c.builder.Dump.Truncated = c.sum < c.total || !c.whole || c.builder.Dump.OnlyLeaked
}

// addCounted adds goroutines of a form that prints no states, with the one that was inferred.
func addCounted(b *scan.Builder, state string, frames []uint32, count, line int) {
	if b.Dump.OnlyLeaked {
		state = cmp.Or(state, "waiting") + leakedState
	}
	b.Add(&scan.Stack{State: []byte(state), Frames: frames}, count, line)
}
