package jvm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// thread is one thread as its dump shows it.
type thread struct {
	id          int64
	name, state string
	line        int
	frames      []uint32
	// identity differs between two processes, and cpu is the processor time as it was printed.
	identity uint64
	cpu      string
	// target is the object that it waits for or on, and wantsTarget is set if that is a lock to be taken.
	target      uint64
	wantsTarget bool
	// inWait is set if the header says "in Object.wait()".
	inWait bool
	held   []held
}

// held is a lock, with the index of the frame that took it, or -1.
type held struct {
	address uint64
	depth   int
}

func (t *thread) hold(address uint64, depth int) {
	if address != 0 {
		t.held = append(t.held, held{address, depth})
	}
}

func (t *thread) waitFor(object []byte) {
	if at, class := parseObject(object); at != 0 {
		t.target = at
		t.wantsTarget = scan.Has(class, "Lock$") && scan.Has(class, "Sync") || scan.Has(class, "locks.StampedLock")
	}
}

// source gathers the threads of one process. They are grouped when the dump ends, since only then is it known which locks are wanted.
type source struct {
	*reader
	name string
	reading
}

// reading is the dump in hand.
type reading struct {
	dump    *stacks.Dump
	threads []*thread
	byID    map[int64]string
	names   map[string]bool
	// owners names the thread that holds a lock, where a waiter's entry or the deadlock section says so.
	owners map[uint64]string
	// thread is the one that may still get lines. stack has the frames of the last one.
	thread *thread
	stack  []uint32
	// opened and closed are set once the dump's start and its end have been seen.
	opened, closed bool

	json    *jsonState
	section section
	// plain is the text of Thread.dump_to_file. Neither that form nor VisualVM's marks its end, so they are unmarked.
	plain, unmarked, blank bool
	// contested is the lock that the deadlock section has just named.
	contested uint64
}

func (s *source) begin() {
	s.finish()
	s.dump = &stacks.Dump{Line: s.Number, Source: s.name, Stamp: string(s.stamp)}
	s.byID, s.names, s.owners, s.stamp = map[int64]string{}, map[string]bool{}, map[uint64]string{}, s.stamp[:0]
}

// has reports whether the dump has shown the thread already, so that another dump must have begun.
func (s *source) has(id int64, name string) bool {
	known, ok := s.byID[id]
	return ok && id != 0 && known == name
}

func (s *source) add(id int64, name string) *thread {
	s.endStack()
	s.thread = &thread{id: id, name: name, line: s.Number}
	s.threads, s.byID[id], s.names[name] = append(s.threads, s.thread), name, true
	return s.thread
}

func (s *source) endStack() {
	if n := len(s.threads); n > 0 {
		s.threads[n-1].frames, s.stack = slices.Clone(s.stack), s.stack[:0]
	}
}

// noteOwner takes the text after the quote that opens the owner's name.
func (s *source) noteOwner(lock uint64, text []byte) {
	if end := bytes.LastIndexByte(text, '"'); end >= 0 && lock != 0 {
		s.owners[lock] = string(text[:end])
	}
}

func (s *source) finish() {
	s.endStack()
	if slices.ContainsFunc(s.threads, func(t *thread) bool { return len(t.frames) > 0 }) {
		s.dump.Truncated = !s.opened || !s.closed
		s.settleIDs()
		s.group(s.settleLocks())
		s.dumps = append(s.dumps, s.dump)
	}
	s.reading = reading{}
}

// settleIDs gives a thread that has no id of its own a negative one, which its name keeps the same from dump to dump.
func (s *source) settleIDs() {
	taken, namesakes := make(map[int64]bool, len(s.threads)), map[string]int64{}
	for _, t := range s.threads {
		for t.id == 0 || taken[t.id] {
			namesakes[t.name]++
			t.id = -(namesakes[t.name]<<32 | int64(crc32.ChecksumIEEE([]byte(t.name))))
		}
		taken[t.id] = true
	}
}

// settleLocks works out who wants and who holds what, and returns the locks that are wanted.
func (s *source) settleLocks() (wanted map[uint64]bool) {
	wanted, ownable, byName := map[uint64]bool{}, map[uint64]bool{}, map[string][]*thread{}
	for _, t := range s.threads {
		s.settleMonitor(t)
		for _, h := range t.held {
			ownable[h.address] = ownable[h.address] || h.depth < 0
		}
		byName[t.name] = append(byName[t.name], t)
	}
	for _, t := range s.threads {
		_, owned := s.owners[t.target]
		if t.wantsTarget = t.wantsTarget || !t.inWait && (ownable[t.target] || owned); t.wantsTarget && t.target != 0 {
			wanted[t.target] = true
			if owner := byName[s.owners[t.target]]; owned && len(owner) == 1 {
				owner[0].hold(t.target, -1)
			}
		}
	}
	return wanted
}

// settleMonitor mends what the JVM prints as locked although the thread has let go of it, or has yet to get it.
func (s *source) settleMonitor(t *thread) {
	if len(t.frames) == 0 {
		return
	}
	inWait := strings.HasPrefix(s.frames.Frame(t.frames[0]).Func, "java.lang.Object.wait")
	if t.target == 0 && len(t.held) > 0 && t.held[0].depth >= 0 && (inWait || t.state == blocked && t.held[0].depth == 0) {
		t.target = t.held[0].address
	}
	// An older JVM shows a wait for a class's initialisation only so.
	initialising := t.inWait && !inWait && t.state == runnable
	if t.inWait, t.wantsTarget = inWait, t.wantsTarget || t.state == blocked || initialising; inWait || t.state == blocked {
		t.held = slices.DeleteFunc(t.held, func(h held) bool { return h.address == t.target })
	}
	for i, n := range t.frames {
		if class, ok := strings.CutSuffix(s.frames.Frame(n).Func, ".<clinit>"); ok {
			t.hold(classLock([]byte(class)), i)
		}
	}
}

func (s *source) group(wanted map[uint64]bool) {
	builder, stack := s.frames.NewBuilder(s.dump), &scan.Stack{}
	for _, t := range s.threads {
		arguments := t.checksum()
		t.keepHeld(wanted)
		pool, named := s.poolOf(t), traitsOfName(t.name)
		key := binary.LittleEndian.AppendUint32(append(stack.Key[:0], pool...), uint32(named))
		if t.wantsTarget {
			key = binary.LittleEndian.AppendUint64(key, t.target)
		}
		for _, h := range t.held {
			key = binary.LittleEndian.AppendUint64(append(key, 'h'), h.address)
		}
		stack.State, stack.Frames, stack.Key = append(stack.State[:0], t.state...), t.frames, key
		g := builder.Add(stack, 1, t.line)
		g.IDs, g.Arguments, g.Parents = append(g.IDs, t.id), append(g.Arguments, arguments), append(g.Parents, 0)
		if g.Count > 1 {
			continue
		}
		g.Name, g.Pool, g.Traits = t.name, pool, named
		if describe(g, t.wantsTarget, s.frames.marksOf); t.wantsTarget && t.target != 0 && g.Activity == stacks.Locking {
			g.Wants = []uint64{t.target}
		}
		for _, h := range t.held {
			hold := stacks.Hold{Address: h.address}
			if h.depth >= 0 && h.depth < len(g.Frames) {
				hold.Frame = g.Frames[h.depth]
			}
			g.Holds = append(g.Holds, hold)
		}
	}
}

// keepHeld keeps each wanted lock once, with the outermost frame that took it.
func (t *thread) keepHeld(wanted map[uint64]bool) {
	t.held = slices.DeleteFunc(t.held, func(h held) bool { return !wanted[h.address] })
	slices.SortFunc(t.held, func(a, b held) int { return cmp.Or(cmp.Compare(a.address, b.address), b.depth-a.depth) })
	t.held = slices.CompactFunc(t.held, func(a, b held) bool { return a.address == b.address })
}

// checksum stays the same while the thread does not move. Its processor time shows that best, since the collector
// moves objects. A thread that is blocked on a monitor wakes now and then, so only tens of milliseconds count for it.
func (t *thread) checksum() uint32 {
	words, cpu := []uint64{t.identity}, t.cpu
	if t.state == blocked {
		cpu = cpu[:max(0, len(cpu)-len("0.00ms"))]
	}
	if t.cpu == "" || t.state == blocked {
		words = append(words, t.target)
		for _, h := range t.held {
			words = append(words, h.address)
		}
	}
	if slices.Max(words) == 0 {
		return 0
	}
	text := []byte(cpu)
	for _, word := range words {
		text = binary.LittleEndian.AppendUint64(text, word)
	}
	return crc32.ChecksumIEEE(text)
}

// poolOf is the name of an executor's worker without its number.
func (s *source) poolOf(t *thread) string {
	outermost := t.frames[max(0, len(t.frames)-workerDepth):]
	if !slices.ContainsFunc(outermost, func(n uint32) bool { return s.frames.marksOf(s.frames.Frame(n).Func)&worker != 0 }) {
		return ""
	}
	return cmp.Or(strings.TrimRight(strings.TrimRight(strings.TrimRight(t.name, "])"), "0123456789"), "-_#.:[( "), t.name)
}

// workerDepth is how far from the start of a thread its executor's loop may be.
const workerDepth = 6
