package python

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

// form is the kind of a header, which says how the lines under it are written.
type form uint8

const (
	opening form = iota // of a dump, and not of a task
	spy
	spyJSON
	faulthandler
)

// The states. Only py-spy and the preload give one, and only the preload lists asyncio tasks.
const (
	active   = "active"
	idle     = "idle"
	awaiting = "awaiting"
)

const (
	mainThread  = "MainThread"
	processRule = "----------------------------------------"
	newestFirst = " (most recent call first):"
	fatalError  = "Fatal Python error: "
)

type header struct {
	form               form
	id                 int64
	state, name, crash string
}

// headers pairs the words that start a header with the parser of the rest. A parser says
// whether the rest starts as it should, and whether it also ends with the line.
var headers = [...]struct {
	words string
	parse func(rest string) (h header, starts, whole bool)
}{
	{"Python v", parseVersion}, {fatalError, parseFatal}, {"Timeout (", parseTimeout},
	{"Thread ", parseThread}, {"Current thread ", parseThread}, {"Task ", parseThread},
	{"Stack" + newestFirst, parseLoneStack}, {`"thread_id": `, parseJSONThread}, {`\"thread_id\": `, parseJSONThread},
}

// findHeader returns where a header starts, or -1. It is whole unless it is quoted or escaped.
func findHeader(line []byte) (_ header, at int, whole bool) {
	const longest = 512
	for _, known := range &headers {
		if at = scan.Index(line, known.words); at < 0 {
			continue
		}
		rest := line[at+len(known.words):]
		if h, starts, whole := known.parse(string(rest[:min(len(rest), longest)])); starts {
			return h, at, whole && len(rest) <= longest
		}
	}
	return header{}, -1, false
}

func isPlain(text string) bool {
	return !strings.Contains(text, `"`) && !strings.Contains(text, `\n`) && !strings.Contains(text, "#012")
}

func parseVersion(rest string) (h header, starts, whole bool) {
	return h, scan.HasPrefix(rest, "2.", "3.") && strings.Contains(rest, " ("), isPlain(rest)
}

func parseFatal(rest string) (h header, starts, whole bool) {
	return header{crash: fatalError + rest}, true, isPlain(rest)
}

func parseTimeout(rest string) (h header, starts, whole bool) {
	rest, starts = strings.CutPrefix(strings.TrimLeft(rest, "0123456789:."), ")!")
	return h, starts, rest == ""
}

func parseLoneStack(rest string) (h header, starts, whole bool) {
	return header{form: faulthandler}, true, rest == ""
}

func parseJSONThread(rest string) (h header, starts, whole bool) {
	number, rest, _ := strings.Cut(rest, ",")
	id, err := strconv.ParseUint(number, 10, 64)
	return header{form: spyJSON, id: int64(id)}, err == nil, rest == ""
}

// parseThread reads `12 (idle): "name"`, or `0x7f3a [name] (most recent call first):`. The names are optional.
func parseThread(rest string) (h header, starts, whole bool) {
	number, _, _ := strings.Cut(rest, " ")
	id, err := strconv.ParseUint(number, 0, 64)
	if err != nil {
		return h, false, false
	}
	h.id, rest = int64(id), rest[len(number):]
	if name, after, ok := strings.Cut(rest, newestFirst); ok {
		h.form, h.name = faulthandler, strings.TrimSuffix(strings.TrimPrefix(name, " ["), "]")
		return h, true, after == ""
	}
	state, rest, closed := strings.Cut(strings.TrimPrefix(rest, " ("), ")")
	h.form, h.state = spy, strings.TrimSuffix(state, "+gil")
	h.name = strings.TrimSuffix(strings.TrimPrefix(rest, `: "`), `"`)
	named := len(h.name) == len(rest)-len(`: ""`) && isPlain(h.name)
	return h, closed && (h.state == active || h.state == idle || h.state == awaiting), rest == "" || named
}

// frame is a line of a stack.
type frame struct {
	function, file []byte
	line           int
	creator        bool
}

// parseSpyFrame reads "function (file.py:12)" from the right, since anything may stand before it.
func parseSpyFrame(line []byte) (f frame, ok bool) {
	open := bytes.LastIndex(line, []byte(" ("))
	if open < 0 || !scan.Ends(line, ")") {
		return f, false
	}
	lead, function := scan.CutLastWord(line[:open])
	f = frame{function: function, file: line[open+2 : len(line)-1], creator: scan.Ends(lead, "created by ")}
	if colon := scan.LastIndexByte(f.file, ':'); colon >= 0 {
		if n, rest, ok := scan.CutNumber(f.file[colon+1:]); ok && len(rest) == 0 {
			f.file, f.line = f.file[:colon], int(n)
		}
	}
	isCode := scan.Ends(f.file, ".py") || scan.Ends(f.file, ".pyx") || scan.Starts(f.file, "<") || isNative(string(f.file)) || string(function) == "<module>"
	// A local variable's name ends with a colon, and a bare address says nothing.
	return f, isCode && len(function) > 0 && !scan.Ends(function, ":") && !scan.Starts(function, "0x")
}

// parseFileFrame reads `File "file.py", line 12 in function`. A traceback has a comma after the number.
func parseFileFrame(line []byte) (f frame, ok bool) {
	_, rest, _ := bytes.Cut(line, []byte(`File "`))
	f.file, rest, _ = bytes.Cut(rest, []byte(`", line `))
	n, rest, _ := scan.CutNumber(bytes.TrimPrefix(rest, []byte("???")))
	f.function, ok = bytes.CutPrefix(rest, []byte(" in "))
	f.line = int(n)
	return f, ok
}

// parseField reads a line of py-spy's JSON, which has one field to a line. A frame is whole at its line number.
func (t *task) parseField(line []byte) (f frame, ok bool) {
	key, value, _ := bytes.Cut(bytes.TrimSuffix(line, []byte(",")), []byte(`": `))
	switch string(key[scan.LastIndexByte(key, '"')+1:]) {
	case "thread_name":
		_ = json.Unmarshal(value, &t.name) // A damaged field leaves the name out.
	case "name":
		_ = json.Unmarshal(value, &t.function)
	case "filename":
		_ = json.Unmarshal(value, &t.file)
	case "active":
		if t.state = idle; string(value) == "true" {
			t.state = active
		}
	case "line":
		n, _, ok := scan.CutNumber(value)
		return frame{function: []byte(t.function), file: []byte(t.file), line: int(n)}, ok
	}
	return f, false
}

// poolOf names the executor of a worker such as "ThreadPoolExecutor-0_3", and is empty for another thread.
func poolOf(name string) string {
	if name == "AnyIO worker thread" {
		return name
	}
	if pool, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "_"); numbered {
		return pool
	}
	return ""
}
