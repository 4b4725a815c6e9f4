package scan

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/diaglab/diaglab/evidence/stacks"
)

// FrameTable numbers the distinct frames of an input, so that a stack is compared as a few integers
// and each frame is stored once. The number 0 stands for no frame.
type FrameTable struct {
	runtime  stacks.Runtime
	complete func(*stacks.Frame)
	numbers  map[string]uint32
	frames   []*stacks.Frame
	key      []byte
}

// NewFrameTable makes a table that calls complete on each new frame, to give it its origin.
func NewFrameTable(runtime stacks.Runtime, complete func(*stacks.Frame)) *FrameTable {
	return &FrameTable{runtime: runtime, complete: complete, numbers: map[string]uint32{}, frames: []*stacks.Frame{{}}}
}

// Number returns the frame's number.
func (t *FrameTable) Number(function, file []byte, line int) uint32 {
	t.key = append(append(t.key[:0], function...), file...)
	t.key = binary.LittleEndian.AppendUint64(t.key, uint64(line)<<32|uint64(len(function)))
	if n, ok := t.numbers[string(t.key)]; ok {
		return n
	}
	key, n := string(t.key), uint32(len(t.frames))
	f := &stacks.Frame{Func: key[:len(function)], File: key[len(function) : len(function)+len(file)], Line: line, Runtime: t.runtime}
	t.complete(f)
	t.numbers[key], t.frames = n, append(t.frames, f)
	return n
}

// Frame returns the frame of a number.
func (t *FrameTable) Frame(number uint32) *stacks.Frame { return t.frames[number] }

// Frames returns the frames of some numbers.
func (t *FrameTable) Frames(numbers []uint32) []*stacks.Frame {
	frames := make([]*stacks.Frame, len(numbers))
	for i, n := range numbers {
		frames[i] = t.frames[n]
	}
	return frames
}

// Stack is what the members of a group share, in frame numbers.
type Stack struct {
	State   []byte
	Frames  []uint32
	Creator uint32
	// Key is whatever else must keep two tasks out of one group.
	Key []byte
}

// Builder gathers stacks into the groups of one dump.
type Builder struct {
	Dump  *stacks.Dump
	table *FrameTable
	// groups goes by two hashes of a stack, since the stacks themselves would double the memory of a varied dump.
	groups map[[2]uint64]*stacks.Group
	seeds  [2]maphash.Seed
	key    []byte
}

// NewBuilder makes a builder that adds to the dump.
func (t *FrameTable) NewBuilder(dump *stacks.Dump) *Builder {
	return &Builder{Dump: dump, table: t, groups: map[[2]uint64]*stacks.Group{}, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

// Add counts tasks, of which the first starts at the line, into the group of their stack, and returns the group.
func (b *Builder) Add(s *Stack, count, line int) *stacks.Group {
	b.key = append(append(append(append(b.key[:0], s.State...), '\n'), s.Key...), '\n')
	b.key = binary.LittleEndian.AppendUint32(b.key, s.Creator)
	for _, n := range s.Frames {
		b.key = binary.LittleEndian.AppendUint32(b.key, n)
	}
	key := [2]uint64{maphash.Bytes(b.seeds[0], b.key), maphash.Bytes(b.seeds[1], b.key)}
	g := b.groups[key]
	if g == nil {
		g = &stacks.Group{State: string(s.State), Frames: b.table.Frames(s.Frames), CreatedBy: *b.table.frames[s.Creator], Line: line, Runtime: b.table.runtime}
		b.groups[key] = g
		b.Dump.Tasks = append(b.Dump.Tasks, g)
	}
	g.Count += count
	return g
}
