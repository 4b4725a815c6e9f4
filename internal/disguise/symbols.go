package disguise

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"
)

const module = "github.com/diaglab/diaglab"

// None of these words hints at a wait, a lock, a leak or a repair.
var (
	packages = strings.Fields("core app domain api backend platform kit engine logic modules")
	nouns    = strings.Fields("Account Basket Batch Bundle Channel Customer Entry Folder Ledger Market Member Parcel Period Plan Region Route Sheet Tenant Unit Vendor Voucher Zone")
	roles    = strings.Fields("Service Manager Unit Module Component Controller Agent Facade")
	verbs    = strings.Fields("apply build check collect compose derive gather handle load make merge perform prepare process resolve run select update visit")
)

// Symbol renames one of the lab's functions with its position, and reports
// whether it was the lab's. Frames of Go and of libraries keep their names,
// since those are the evidence, unless a type argument in the name is the lab's.
func (d Disguise) Symbol(function string, line int) (name, file string, newLine int, ours bool) {
	if d == 0 || !strings.Contains(function, module) && !strings.HasPrefix(function, "main.") {
		return function, "", line, false
	}
	service := d.Names().Service
	newLine = 12 + d.number(fmt.Sprint("line ", function, line), 380)
	if function == "main.main" {
		return function, service + "/main.go", newLine, true
	}
	// Everything is drawn from the whole name: which frames share a package or a type would be a clue.
	pkg := service + "/" + d.choose("package "+function, packages...)
	noun := d.choose("noun "+function, nouns...)
	method := d.choose("verb "+function, verbs...) + d.choose("object "+function, nouns...)
	name = fmt.Sprintf("%s.(*%s%s).%s", pkg, noun, d.choose("role "+function, roles...), method)
	return name, pkg + "/" + strings.ToLower(noun) + ".go", newLine, true
}

// Dump renames the lab's symbols in a goroutine dump of debug=1 or debug=2 form.
func (d Disguise) Dump(text []byte) []byte {
	var out bytes.Buffer
	lines := strings.SplitAfter(string(text), "\n")
	for i := 0; i < len(lines); i++ {
		switch line := lines[i]; {
		case strings.HasPrefix(line, "#\t0x"):
			out.WriteString(d.tabular(line))
		case i+1 < len(lines) && strings.HasPrefix(lines[i+1], "\t"):
			out.WriteString(d.call(line, lines[i+1]))
			i++
		default:
			out.WriteString(line)
		}
	}
	return out.Bytes()
}

// call renames the two lines of a debug=2 frame.
func (d Disguise) call(call, position string) string {
	prefix, function, suffix := "", call, ""
	if rest, ok := strings.CutPrefix(call, "created by "); ok {
		prefix, function = "created by ", strings.TrimSuffix(rest, "\n")
		function, _, _ = strings.Cut(function, " in goroutine ")
		suffix = rest[len(function):]
	} else if open := strings.LastIndexByte(call, '('); open >= 0 {
		// The shape of the arguments would mark the function, whatever its name.
		function, suffix = call[:open], "(...)\n"
	}
	name, file, line, ours := d.Symbol(function, lineOf(position))
	if !ours {
		return call + position
	}
	return fmt.Sprintf("%s%s%s\t%s:%d\n", prefix, name, suffix, file, line)
}

// tabular renames a debug=1 frame: "#", address, function+offset, position.
func (d Disguise) tabular(frame string) string {
	fields := strings.FieldsFunc(frame, func(r rune) bool { return r == '\t' })
	if len(fields) < 4 {
		return frame
	}
	function, _, _ := strings.Cut(fields[2], "+0x")
	name, file, line, ours := d.Symbol(function, lineOf(fields[3]))
	if !ours {
		return frame
	}
	return fmt.Sprintf("#\t%s\t%s+0x%x\t%s:%d\n", fields[1], name, line, file, line)
}

func lineOf(position string) int {
	digits, _, _ := strings.Cut(strings.TrimSpace(position[strings.LastIndexByte(position, ':')+1:]), " ")
	line, _ := strconv.Atoi(digits)
	return line
}

// Profile renames the lab's symbols in a protobuf profile.
func (d Disguise) Profile(p *profile.Profile) {
	for _, location := range p.Location {
		for i, line := range location.Line {
			_, _, renamed, _ := d.Symbol(line.Function.Name, int(line.Line))
			location.Line[i].Line = int64(renamed)
		}
	}
	for _, f := range p.Function {
		if name, file, _, ours := d.Symbol(f.Name, 0); ours {
			f.Name, f.SystemName, f.Filename, f.StartLine = name, name, file, 0
		}
	}
	// With the binary's path, pprof would look the real names up.
	for _, m := range p.Mapping {
		m.File, m.BuildID = d.Names().Service, ""
	}
}
