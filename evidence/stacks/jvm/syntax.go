package jvm

import (
	"bytes"
	"hash/crc32"
	"strconv"

	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// findThread returns where a thread's header starts, or -1. If its quotes are escaped, that is at the first of them.
func findThread(line []byte) int {
	open := bytes.IndexByte(line, '"')
	if lead, number := scan.CutLastWord(scan.TrimRight(line[:open])); isNumbered(number) && !scan.Ends(lead, "thread ") && bytes.Count(line, []byte(`"`)) > 1 {
		return len(lead) // as in `#12 "name" virtual`
	}
	end := nameEnd(line, open)
	if end < 0 {
		return escapedNumbered(line)
	}
	if line[end-1] == '\\' {
		return max(0, bytes.LastIndex(line[:end-1], []byte(`\"`))) + 1
	}
	if scan.Ends(line[:open], " by ") {
		return -1
	}
	return open
}

func isNumbered(word []byte) bool {
	lead := bytes.TrimRight(word, "0123456789")
	return len(lead) < len(word) && scan.Ends(lead, "#")
}

// escapedNumbered finds `#12 \"name\"` in a quoted field.
func escapedNumbered(line []byte) int {
	if at := scan.Index(line, ` \"`); at > 0 && isNumbered(line[:at]) {
		return at + 2
	}
	return -1
}

// nameEnd finds the quote that closes a thread's name by what follows it, since the name may hold quotes itself.
func nameEnd(line []byte, open int) int {
	for end := open; ; {
		next := scan.Index(line[end+1:], `" `)
		if next < 0 {
			return -1
		}
		end += next + 1
		tail := bytes.TrimPrefix(bytes.TrimLeft(line[end+1:], " "), []byte("daemon "))
		for _, lead := range [...]string{"#", "prio=", "os_prio=", "cpu=", "tid=", "Id=", "- Thread t@"} {
			if scan.Starts(tail, lead) && len(tail) > len(lead) && (scan.IsDigit(tail[len(lead)]) || tail[len(lead)] == '-') {
				return end
			}
		}
		if scan.Starts(tail, "id=") && scan.Has(tail, " state=") {
			return end
		}
	}
}

// after returns what follows the key in the text, or nil.
func after(text []byte, key string) []byte {
	_, rest, _ := bytes.Cut(text, []byte(key))
	return rest
}

// field returns the word that follows the key.
func field(text []byte, key string) []byte {
	word, _, _ := bytes.Cut(after(text, key), []byte(" "))
	return word
}

// number reads the digits that follow the first of the keys that has any, or returns 0.
func number(text []byte, keys ...string) int64 {
	for _, key := range keys {
		if n, _, ok := scan.CutNumber(after(text, key)); ok {
			return n
		}
	}
	return 0
}

// address reads the hexadecimal digits with which the text starts, or returns 0.
func address(text []byte) uint64 {
	text = bytes.TrimPrefix(text, []byte("0x"))
	digits := text[:len(text)-len(bytes.TrimLeft(text, "0123456789abcdef"))]
	n, _ := strconv.ParseUint(string(digits), 16, 64)
	return n
}

// parseObject reads "<0x1f> (a Class)", "<1f> (a Class)", "Class@1f" or "<Class@1f>".
func parseObject(text []byte) (at uint64, class []byte) {
	text = bytes.TrimLeft(text, " <")
	word, rest, _ := bytes.Cut(text, []byte(" "))
	if class, hash, ok := bytes.Cut(word, []byte("@")); ok {
		return address(hash), class
	}
	if !scan.Ends(word, ">") && !scan.Starts(word, "0x") {
		return 0, nil
	}
	return address(word), after(rest, "(a ")
}

// classLock stands for the address of the lock on a class's initialisation.
func classLock(class []byte) uint64 { return 1<<63 | uint64(crc32.ChecksumIEEE(class)) }

// The states of a thread. Some forms give none.
const (
	runnable     = "RUNNABLE"
	blocked      = "BLOCKED"
	waiting      = "WAITING"
	timedWaiting = "TIMED_WAITING"
)

// stateIn returns the state that the text names, if any.
func stateIn(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte(" on "))
	for _, state := range [...]string{timedWaiting, waiting, blocked, runnable} {
		if scan.Has(text, state) {
			return state
		}
	}
	return ""
}
