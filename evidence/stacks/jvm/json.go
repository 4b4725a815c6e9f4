package jvm

import (
	"bytes"
	"encoding/json"

	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// jsonState follows the JSON of jcmd or of Spring's Actuator as a stream of keys
// and values. Unlike a decoder, that reads a dump which is cut off, or has a prefix on each line.
type jsonState struct {
	// depth counts the open objects. The array that is being read has its key, and the depth at which it opened.
	depth, arrayDepth int
	key, array        string
	pid               uint64
	// item gathers the fields of a frame or a lock.
	item struct {
		class, method, file []byte
		line, depth         int64
		hash                uint64
	}
}

// findJSON returns where a dump in JSON starts, or -1.
func findJSON(line []byte) int {
	for _, key := range [...]string{`"threadDump`, `"threads`} {
		if at := scan.Index(line, key); at >= 0 && isJSON(line[at:]) {
			return at
		}
	}
	return -1
}

func isJSON(text []byte) bool {
	head := bytes.Map(func(r rune) rune {
		if r == ' ' || r == '\\' {
			return -1
		}
		return r
	}, text[:min(len(text), 64)])
	return scan.Starts(head, `"threadDump":{`) || scan.Starts(head, `"threads":[{"threadName"`) ||
		string(head) == `"threads":[` || string(head) == `"threads":[{`
}

func (s *source) beginJSON(text []byte) {
	s.beginDump(nil)
	s.json = &jsonState{depth: 1}
	s.jsonLine(text)
}

func (s *source) jsonLine(line []byte) {
	j := s.json
	for afterKey := false; len(line) > 0 && j.depth > 0; {
		c, size := line[0], 1
		switch {
		case c == '"':
			var text []byte
			text, size = cutString(line)
			if afterKey = scan.Starts(bytes.TrimLeft(line[size:], " "), ":"); afterKey {
				j.key = string(text)
			} else {
				s.jsonValue(text)
			}
		case afterKey && (scan.IsDigit(c) || c == '-'):
			size, afterKey = len(line)-len(bytes.TrimLeft(line, "-0123456789")), false
			s.jsonValue(line[:size])
		case afterKey && c == '[':
			j.array, j.arrayDepth, afterKey = j.key, j.depth, false
		case c == ']' && j.depth == j.arrayDepth && (len(line) == 1 || line[1] == ',' || line[1] == '}'):
			j.array = ""
		case c == '{':
			j.depth++
		case c == '}':
			if j.depth--; j.depth == j.arrayDepth && s.thread != nil {
				s.endItem()
			}
		}
		line = line[size:]
	}
	s.closed = j.depth == 0
}

// cutString decodes the string with which the line starts, and says how long it was.
func cutString(line []byte) (text []byte, size int) {
	for size = 1; size < len(line) && line[size] != '"'; size++ {
		if line[size] == '\\' {
			size++
		}
	}
	if size >= len(line) {
		return nil, len(line)
	}
	text = bytes.ReplaceAll(line[1:size], []byte(`\/`), []byte("/"))
	var decoded string
	if bytes.IndexByte(text, '\\') >= 0 && json.Unmarshal(line[:size+1], &decoded) == nil {
		text = []byte(decoded)
	}
	return text, size + 1
}

func (s *source) jsonValue(value []byte) {
	j, t := s.json, s.thread
	switch j.key {
	case "processId":
		j.pid = uint64(number(value, ""))
	case "time":
		s.dump.Stamp = string(value)
	case "tid":
		s.add(number(value, ""), "").identity = j.pid
	case "threadName":
		s.add(0, string(value))
		s.dump.NamesHolders = true
	}
	if t == nil {
		return
	}
	switch j.key {
	case "name":
		t.name = string(value)
	case "threadId":
		t.id = number(value, "")
	case "state", "threadState":
		t.state = stateIn(value)
	case "blockedOn", "waitingOn", "object", "lockName":
		t.waitFor(value)
	case "stack":
		if n := s.frames.parse(value); n != 0 {
			s.stack = append(s.stack, n)
		}
	case "locks":
		at, _ := parseObject(value)
		t.hold(at, int(j.item.depth))
	case "depth", "lockedStackDepth":
		j.item.depth = number(value, "")
	case "identityHashCode":
		j.item.hash = uint64(number(value, ""))
	case "className":
		j.item.class = value
	case "methodName":
		j.item.method = value
	case "fileName":
		j.item.file = value
	case "lineNumber":
		j.item.line = number(value, "")
	}
}

// endItem takes an object of one of Actuator's arrays.
func (s *source) endItem() {
	switch item := &s.json.item; s.json.array {
	case "stackTrace":
		s.stack = append(s.stack, s.frames.number(append(append(item.class, '.'), item.method...), item.file, item.line))
	case "lockedMonitors":
		s.thread.hold(item.hash, int(item.depth))
	case "lockedSynchronizers":
		s.thread.hold(item.hash, -1)
	}
	s.json.item = jsonState{}.item
}
