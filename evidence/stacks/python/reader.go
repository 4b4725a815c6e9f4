// Package python reads the dumps of py-spy and faulthandler, and those of diaglab's preload, which extends py-spy's form.
package python

import (
	"slices"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/scan"
)

type reader struct {
	*scan.Log
	table *scan.FrameTable
	dumps []*stacks.Dump
	// sources keeps apart the processes that share a log. The one in hand is nil before the first header.
	sources map[string]*source
	current *source
}

// source reads the lines of one process.
type source struct {
	*reader
	name    string
	builder *scan.Builder
	seen    map[int64]bool
	// continues is set after the rule that py-spy draws before a subprocess.
	continues bool
	task      *task
}

// task is a thread or an asyncio task whose frames are being read.
type task struct {
	header
	scan.Stack
	line int
	// function and file are the fields of a JSON frame so far.
	function, file string
}

// NewReader makes the reader of Python's forms.
func NewReader(log *scan.Log) scan.Reader {
	return &reader{Log: log, table: scan.NewFrameTable(stacks.Python, completeFrame), sources: map[string]*source{}}
}

func (r *reader) Frame([]byte) bool { return false }

func (r *reader) Header(line []byte) (at int, taken bool) {
	h, at, taken := findHeader(line)
	if !taken {
		return at, false
	}
	// The lines that continue a message have no prefix.
	if name := r.writer(line[:at]); name != nil || r.current == nil {
		r.current = r.source(name)
	}
	r.current.begin(h)
	return at, true
}

func (r *reader) source(name []byte) *source {
	return scan.Source(r.Log, r.sources, name, func(name string) *source { return &source{reader: r, name: name} })
}

func (r *reader) writer(line []byte) []byte {
	if name, _ := scan.CutSource(line); name != nil {
		return name
	}
	return r.Writer
}

func (r *reader) Line(line []byte) {
	s := r.current
	if s == nil {
		return
	}
	if name := r.writer(line); name != nil {
		s = r.sources[string(name)]
	}
	if s != nil && s.task != nil {
		s.line(line)
	}
}

func (s *source) begin(h header) {
	s.endTask()
	if s.builder == nil || h.form == opening && !s.continues || s.seen[h.id] && h.form != opening {
		s.builder, s.seen = s.table.NewBuilder(&stacks.Dump{Line: s.Number, Source: s.name, Crash: h.crash}), map[int64]bool{}
		s.dumps = append(s.dumps, s.builder.Dump)
	}
	if s.continues = false; h.form != opening {
		s.task, s.seen[h.id] = &task{header: h, line: s.Number}, true
	}
}

func (s *source) line(line []byte) {
	t, parse := s.task, parseSpyFrame
	switch {
	case t.form == spyJSON:
		parse = t.parseField
	case t.form == faulthandler:
		parse = parseFileFrame
	case scan.Ends(line, processRule):
		s.continues = true
	}
	switch f, ok := parse(line); {
	case !ok:
	case f.creator:
		t.Creator = s.table.Number(f.function, f.file, f.line)
	default:
		t.Frames = append(t.Frames, s.table.Number(f.function, f.file, f.line))
	}
}

func (s *source) endTask() {
	t := s.task
	// Other programs log a "thread_id" too.
	if s.task = nil; t == nil || t.form == spyJSON && len(t.Frames) == 0 {
		return
	}
	pool := poolOf(t.name)
	t.State, t.Key = []byte(t.state), []byte(pool)
	if t.name == mainThread {
		t.Key = []byte(t.name)
	}
	g := s.builder.Add(&t.Stack, 1, t.line)
	if g.Count == 1 {
		g.Name, g.Pool = t.name, pool
	}
	// No form shows arguments. A thread's id is an address, or the system's own number, and so tells processes apart.
	g.IDs, g.Arguments, g.Parents = append(g.IDs, t.id), append(g.Arguments, uint32(t.id^t.id>>32)), append(g.Parents, 0)
}

func (r *reader) Finish() ([]*stacks.Dump, error) {
	for _, s := range r.sources {
		s.endTask()
	}
	dumps := slices.DeleteFunc(r.dumps, func(d *stacks.Dump) bool {
		return !slices.ContainsFunc(d.Tasks, func(g *stacks.Group) bool { return len(g.Frames) > 0 })
	})
	describe(dumps)
	return dumps, nil
}
