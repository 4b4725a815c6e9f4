package golang

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// frameTable numbers the distinct frames of an input, so that a stack is
// compared as a few integers and its strings are stored once.
type frameTable struct {
	numbers map[string]uint32
	frames  []stacks.Frame
	key     []byte
}

// newFrameTable returns a table in which 0 is the number of the zero Frame.
func newFrameTable() *frameTable {
	return &frameTable{numbers: map[string]uint32{}, frames: []stacks.Frame{{}}}
}

func (t *frameTable) number(function, file []byte, line int) uint32 {
	t.key = append(append(t.key[:0], function...), file...)
	t.key = binary.LittleEndian.AppendUint64(t.key, uint64(line)<<32|uint64(len(function)))
	if n, ok := t.numbers[string(t.key)]; ok {
		return n
	}
	key, n := string(t.key), uint32(len(t.frames))
	t.numbers[key] = n
	f := stacks.Frame{Func: canonicalName(key[:len(function)]), File: key[len(function) : len(function)+len(file)], Line: line}
	f.Origin = originOf(f.Func, f.File)
	t.frames = append(t.frames, f)
	return n
}

// canonicalName spells a function as a traceback does. Profiles spell type
// arguments out, and Markdown turns the star of (*T) into _, \* or nothing.
func canonicalName(name string) string {
	name = strings.ReplaceAll(name, `\`, "")
	if open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']'); open >= 0 && end > open && name[open:end] != "[..." {
		name = name[:open] + "[..." + name[end:]
	}
	if before, after, ok := strings.Cut(name, ".("); ok && !strings.HasPrefix(after, "*") {
		name = before + ".(*" + strings.TrimPrefix(after, "_")
	}
	return name
}

// stack is what the members of a group share, in frame numbers.
type stack struct {
	state   []byte
	frames  []uint32
	creator uint32
}

// builder gathers stacks into the groups of one dump.
type builder struct {
	dump   *stacks.Dump
	table  *frameTable
	groups map[string]*stacks.Group
	key    []byte
}

func newBuilder(table *frameTable, dump *stacks.Dump) *builder {
	return &builder{dump: dump, table: table, groups: map[string]*stacks.Group{}}
}

// add counts goroutines into the group of their stack, and returns the group.
func (b *builder) add(s *stack, count, line int) *stacks.Group {
	b.key = append(append(b.key[:0], s.state...), '\n')
	b.key = binary.LittleEndian.AppendUint32(b.key, s.creator)
	for _, n := range s.frames {
		b.key = binary.LittleEndian.AppendUint32(b.key, n)
	}
	g := b.groups[string(b.key)]
	if g == nil {
		key := string(b.key)
		g = &stacks.Group{State: key[:len(s.state)], CreatedBy: b.table.frames[s.creator], Line: line}
		g.Frames = b.table.resolve(s.frames)
		b.groups[key] = g
		b.dump.Tasks = append(b.dump.Tasks, g)
	}
	g.Count += count
	return g
}

// addCounted adds goroutines of a form that prints no states, with the one that was inferred.
func (b *builder) addCounted(state string, frames []uint32, count, line int) {
	if b.dump.OnlyLeaked {
		state = cmp.Or(state, "waiting") + leakedState
	}
	b.add(&stack{state: []byte(state), frames: frames}, count, line)
}

func (t *frameTable) resolve(numbers []uint32) []stacks.Frame {
	frames := make([]stacks.Frame, len(numbers))
	for i, n := range numbers {
		frames[i] = t.frames[n]
	}
	return frames
}

func has(b []byte, s string) bool    { return bytes.Contains(b, []byte(s)) }
func index(b []byte, s string) int   { return bytes.Index(b, []byte(s)) }
func starts(b []byte, s string) bool { return len(b) >= len(s) && string(b[:len(s)]) == s }
func ends(b []byte, s string) bool   { return len(b) >= len(s) && string(b[len(b)-len(s):]) == s }
