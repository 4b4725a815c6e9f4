package jvm

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// section is the part of a text dump that is being read.
type section int

const (
	inThreads section = iota
	// inOwnable is a thread's list of the java.util.concurrent locks that it holds.
	inOwnable
	afterThreads
	// inDeadlocks says who waits for whom, and inDeadlockStacks repeats their stacks.
	inDeadlocks
	inDeadlockStacks
)

func (s *source) beginDump([]byte) {
	s.begin()
	s.opened = true
}

func (s *source) beginDeadlocks([]byte) {
	if s.dump == nil || s.json != nil {
		s.begin()
	}
	s.section, s.thread = inDeadlocks, nil
}

func (s *source) threadHeader(text []byte) {
	open := bytes.IndexByte(text, '"')
	end, plain := nameEnd(text, open), open > 0
	if plain {
		end = scan.LastIndexByte(text, '"')
	}
	name, tail := text[open+1:max(end, open+1)], text[max(end, open)+1:]
	tail, owner, _ := bytes.Cut(tail, []byte(` owned by "`))
	id := number(tail, " #", "Id=", " id=", " t@")
	if plain {
		id = number(text, "#")
	} else if id == 0 {
		// Before Java 8 a thread has only its native id. Since then that is so of the VM's own, which must not clash with the rest.
		if id, _ = strconv.ParseInt(string(field(tail, " nid=")), 0, 64); scan.Has(tail, "os_prio=") {
			id = -id
		}
	}
	if s.dump == nil || s.json != nil || s.section >= afterThreads || s.has(id, string(name)) {
		s.begin()
	}
	t := s.add(id, string(name))
	t.state, t.inWait = stateIn(tail), scan.Has(tail, "in Object.wait()")
	t.identity, t.cpu = address(field(tail, " tid=")), string(field(tail, " cpu="))
	if t.state == "" && scan.Has(tail, "waiting for monitor entry") {
		t.state = blocked
	}
	if len(s.threads) == 1 {
		s.dump.Stamp += string(field(tail, " elapsed="))
	}
	if s.plain = plain; plain {
		// This form has neither a first nor a last line, but always starts with the oldest threads.
		t.identity, s.opened = uint64(number(s.pid, "")), s.opened || len(s.threads) <= 2 && t.name == "Reference Handler"
	}
	if object := after(tail, " on "); t.state != "" && scan.Has(object, "@") {
		t.waitFor(bytes.TrimPrefix(object, []byte("lock=")))
		s.noteOwner(t.target, owner)
	}
	s.section, s.blank, s.closed, s.unmarked = inThreads, false, false, plain || scan.Has(tail, " t@")
}

// stateHeader starts a thread at its state, for a program that prints only the name above it, or a paste that lacks even that.
func (s *source) stateHeader(text []byte) {
	if s.dump == nil || s.json != nil || s.section >= afterThreads {
		s.begin()
	}
	s.add(0, string(s.lone)).state = stateIn(text)
	s.lone, s.section, s.blank = s.lone[:0], inThreads, false
}

// forcedHeader reads "Thread 7: (state = BLOCKED)" of jstack -F. That state is the VM's, in which every wait is blocked.
func (s *source) forcedHeader(text []byte) {
	id := number(text, "Thread ")
	if s.dump == nil || s.json != nil || s.has(id, "") {
		s.begin()
	}
	s.add(id, "")
	s.section, s.blank = inThreads, false
}

// forcedFrame reads " - a.B.m(int) @bci=14, line=175 (Compiled frame)".
func (s *source) forcedFrame(line []byte) bool {
	call, place, found := bytes.Cut(line, []byte(") @bci="))
	if found {
		_, function := scan.CutLastWord(call[:max(0, scan.LastIndexByte(call, '('))])
		s.stack, s.blank = append(s.stack, s.frames.number(function, []byte("Unknown Source"), number(place, "line="))), false
	}
	return found
}

func (s *source) frameLine(line []byte) bool {
	if s.thread == nil || s.section == inOwnable {
		return false
	}
	text, ok := bytes.CutPrefix(line, []byte("\tat "))
	if !ok {
		if !scan.Ends(line, ")") {
			return false
		}
		lead, word := scan.CutLastWord(line[:max(0, scan.LastIndexByte(line, '('))])
		if text = line[len(lead):]; len(word) == 0 || !scan.Ends(lead, "at ") && !s.plain {
			return false
		}
	}
	n := s.frames.parse(text)
	if n != 0 {
		s.stack, s.blank, s.closed = append(s.stack, n), false, s.plain && scan.Has(text, ".run(")
	}
	return n != 0
}

func (s *source) line(line []byte) {
	switch t := s.thread; {
	case s.json != nil:
		s.jsonLine(line)
	case len(line) == 0:
		s.blank, s.closed = true, s.closed || s.plain
	case s.frameLine(line):
	case scan.Has(line, "JNI global ref"):
		s.section, s.thread, s.closed = afterThreads, nil, true
	case s.section >= inDeadlocks && s.deadlockLine(line):
	case scan.Has(line, stateLead) && s.section < afterThreads && (t == nil || len(s.stack) > 0):
		s.stateHeader(line)
	case t == nil, s.forcedFrame(line):
	case scan.Has(line, stateLead):
		t.state, s.blank = stateIn(after(line, stateLead)), false
	case scan.Has(line, "Locked ownable synchronizers"), scan.Has(line, "Number of locked synchronizers"), scan.Has(line, "Locked synchronizers"):
		s.section, s.blank, s.dump.NamesHolders, s.closed = inOwnable, false, true, s.unmarked
	case scan.Has(line, "Mounted virtual thread #"):
		s.add(number(line, "thread #"), "")
	case s.lockLine(line):
		s.blank = false
	case s.blank && !scan.Has(line, "No compile task"), startsTrace(line):
		s.thread = nil
	}
}

// startsTrace reports a line such as "java.io.IOException: closed". The frames after it are no thread's.
func startsTrace(line []byte) bool {
	for _, kind := range [...]string{"Exception", "Error", "Throwable"} {
		if scan.Has(line, kind+":") || scan.Ends(line, kind) {
			return true
		}
	}
	return false
}

func (s *source) lockLine(line []byte) bool {
	t := s.thread
	if class := after(line, "Class initialization monitor for "); class != nil {
		t.target, t.wantsTarget = classLock(class), true
		return true
	}
	for _, verb := range [...]string{" waiting to lock ", " blocked on ", " waiting to re-lock in wait() ", " parking to wait for ", " waiting on "} {
		if object := after(line, verb); object != nil {
			t.waitFor(object)
			t.wantsTarget = t.wantsTarget || strings.Contains(verb, "lock")
			s.noteOwner(t.target, after(object, ` owned by "`))
			return true
		}
	}
	object, depth := after(line, " locked "), len(s.stack)-1
	if s.section == inOwnable {
		if depth = -1; object == nil {
			object = line[bytes.LastIndex(line, []byte("- "))+1:]
		}
	}
	at, _ := parseObject(object)
	t.hold(at, depth)
	return at != 0 || object != nil && scan.Has(line, "- ")
}

// deadlockLine reads the JVM's own account of a deadlock. Its stacks count only for threads that the dump has not shown.
func (s *source) deadlockLine(line []byte) bool {
	open := bytes.IndexByte(line, '"')
	switch {
	case scan.Has(line, "Java stack information"):
		s.section = inDeadlockStacks
	case scan.Has(line, "waiting for ownable synchronizer "):
		s.contested = address(after(line, "synchronizer "))
	case scan.Has(line, "waiting to lock monitor "):
		s.contested = address(after(line, "(object "))
	case scan.Has(line, `which is held by "`):
		s.noteOwner(s.contested, line[open+1:])
	case scan.Ends(line, `":`) && open < len(line)-2:
		name := string(line[open+1 : len(line)-2])
		if s.thread = nil; s.section == inDeadlockStacks && !s.opened && !s.names[name] {
			s.add(0, name)
		}
	default:
		return false
	}
	s.blank = false
	return true
}
