// Package node reads the dumps that diaglab's preload takes of a Node service.
package node

import (
	"bytes"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

const (
	headerWord = "Node.js "
	taskWords  = headerWord + "task "
)

type reader struct {
	*scan.Log
	table   *scan.FrameTable
	dumps   []*stacks.Dump
	builder *scan.Builder
	// seen has the ids of the dump in hand, which may be of several processes. One that comes again starts the next dump.
	seen map[int64]bool
	task *task
}

type task struct {
	scan.Stack
	id   int64
	line int
}

// NewReader makes the reader of the preload's form.
func NewReader(log *scan.Log) scan.Reader {
	return &reader{Log: log, table: scan.NewFrameTable(stacks.Node, completeFrame)}
}

func (r *reader) Frame([]byte) bool { return false }

// Header reads "Node.js task 12 (interval):".
func (r *reader) Header(line []byte) (at int, taken bool) {
	if at = scan.Index(line, taskWords); at < 0 {
		return at, false
	}
	id, rest, numbered := scan.CutNumber(line[at+len(taskWords):])
	kind, rest, closed := bytes.Cut(bytes.TrimPrefix(rest, []byte(" (")), []byte("):"))
	if !numbered || !closed {
		return -1, false
	} else if len(rest) > 0 {
		return at, false
	}
	if r.endTask(); r.builder == nil || r.seen[id] {
		r.builder, r.seen = r.table.NewBuilder(&stacks.Dump{Line: r.Number}), map[int64]bool{}
		r.dumps = append(r.dumps, r.builder.Dump)
	}
	r.task, r.seen[id] = &task{Stack: scan.Stack{State: bytes.Clone(kind)}, id: id, line: r.Number}, true
	return at, true
}

// Line reads "at function (file.js:12)".
func (r *reader) Line(line []byte) {
	if r.task == nil {
		return
	}
	_, rest, _ := bytes.Cut(line, []byte("at "))
	function, place, _ := bytes.Cut(rest, []byte(" ("))
	colon := scan.LastIndexByte(place, ':')
	if number, end, ok := scan.CutNumber(place[colon+1:]); ok && colon > 0 && string(end) == ")" {
		r.task.Frames = append(r.task.Frames, r.table.Number(function, place[:colon], int(number)))
	}
}

func (r *reader) endTask() {
	if t := r.task; t != nil {
		g := r.builder.Add(&t.Stack, 1, t.line)
		g.IDs, g.Arguments, g.Parents = append(g.IDs, t.id), append(g.Arguments, uint32(t.id)), append(g.Parents, 0)
	}
	r.task = nil
}

func (r *reader) Finish() ([]*stacks.Dump, error) {
	r.endTask()
	marksOf := marks.Lookup()
	for _, d := range r.dumps {
		for _, g := range d.Tasks {
			describe(g, marksOf)
		}
	}
	return r.dumps, nil
}

// blocks is a call in which the event loop waits, and computes nothing.
const blocks scan.Mark = 1 << 32

// marks names a function as "file:function".
var marks = scan.Marks{
	blocks: {"node:child_process:", "node:Atomics:wait"},
	scan.Mark(stacks.Handler | stacks.InRequest): {"node:_http_server:parserOnIncoming", "node:internal/http2/compat:onServerStream", "node_modules/express/", "node_modules/router/"},
}

// The states of timers that may yet end by themselves.
const (
	// YoungInterval may be a heartbeat that has not had the turns to find that its client has left.
	YoungInterval = "young interval"
	BriefTimeout  = "brief timeout"
)

// describe goes by the kind of task. The frames of a timer or a handle are those that created it.
func describe(g *stacks.Group, marksOf func(string) scan.Mark) {
	switch g.State {
	case "running":
		var all scan.Mark
		for _, f := range g.Frames {
			all |= marksOf(f.File + ":" + f.Func)
		}
		g.Activity, g.Traits = stacks.Computing, stacks.Main|stacks.EventLoop|stacks.Trait(all)
		if all&blocks != 0 {
			g.Activity = stacks.Sleeping
		}
	case "idle":
		g.Activity, g.Traits = stacks.Housekeeping, stacks.Main
	case "request":
		// What a request awaits has no stack.
		g.Activity, g.Traits = stacks.Unknown, stacks.Handler|stacks.InRequest
		g.CreatedBy = stacks.Frame{Func: "http.Server", File: "node:http", Origin: stacks.Library, Runtime: stacks.Node}
	case "interval", YoungInterval, "repeating timeout", BriefTimeout:
		if g.Activity = stacks.Sleeping; g.Site().Library() {
			g.Activity = stacks.Housekeeping
		}
	case "watcher":
		g.Activity = stacks.InputOutput
	default:
		// A long timeout ends by itself, and sockets and child processes are counted from outside.
		g.Activity = stacks.Housekeeping
	}
	if i := slices.IndexFunc(g.Frames, (*stacks.Frame).Own); i >= 0 && !g.Is(stacks.Main) {
		g.CreatedBy = *g.Frames[i]
	}
}

func completeFrame(f *stacks.Frame) {
	switch {
	case strings.HasPrefix(f.File, "node:internal/"):
		f.Origin = stacks.Internal
	case scan.HasPrefix(f.File, "node:", "node_modules/pg/", "node_modules/pg-pool/", "node_modules/mysql2/", "node_modules/undici/"):
		f.Origin = stacks.Library
	case strings.HasPrefix(f.File, "node_modules/"):
		f.Origin = stacks.Dependency
	default:
		f.Origin = stacks.Program
	}
}
