package stacks

import (
	"fmt"
	"strings"
)

// Frame is one call on a stack.
type Frame struct {
	Func   string `json:"function"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Origin Origin `json:"-"`
	// Dispatches is set for a library's call that hands a request to a handler. The program's frames beneath it are middleware.
	Dispatches bool `json:"-"`
	// Runtime says how to read Func. A JVM's is as in "a.b.C$D.m", and Python's and Node's as in "C.m".
	Runtime Runtime `json:"-"`
}

// Origin says whose code a frame is.
type Origin uint8

// The origins, from the nearest to the furthest.
const (
	Program    Origin = iota + 1
	Dependency        // another module that the program was built with
	Library           // the standard library, or a well-known driver
	Internal          // what every wait passes through, and what the compiler generates
)

// Own reports whether the frame is the program's own code.
func (f Frame) Own() bool { return f.Origin == Program }

// Library reports whether the frame belongs to the runtime, the standard library or a well-known driver.
func (f Frame) Library() bool { return f.Origin >= Library }

// Package returns "a/b" for the function "a/b.(*T).m.func1", and the file where the language has a module to a file.
func (f Frame) Package() string {
	switch f.Runtime {
	case JVM:
		return beforeLastDot(beforeLastDot(f.Func))
	case Python, Node:
		return f.File
	}
	slash := strings.LastIndexByte(f.Func, '/') + 1
	if dot := strings.IndexByte(f.Func[slash:], '.'); dot >= 0 {
		return f.Func[:slash+dot]
	}
	return f.Func
}

// Receiver returns "a/b.(*T)" for the function "a/b.(*T).m.func1", and "" for one that is no method.
func (f Frame) Receiver() string {
	if f.Runtime == Go {
		return f.Func[:strings.IndexByte(f.Func, ')')+1]
	}
	outermost, _, _ := strings.Cut(beforeLastDot(f.Func), "$")
	return outermost
}

func beforeLastDot(name string) string { return name[:max(0, strings.LastIndexByte(name, '.'))] }

// Source identifies the function as it was written. Go gives a closure another
// name in each place where the function around it is inlined, as in "routes.limit.func2".
func (f Frame) Source() string {
	if f.Runtime != Go {
		return f.File + ":" + f.Func
	}
	outer, _, closure := strings.Cut(f.Func[len(f.Package()):], ".func")
	if closure && strings.Count(outer, ".")-strings.Count(outer, ".(") > 1 {
		return f.File + outer[strings.LastIndexByte(outer, '.'):]
	}
	return f.Func
}

// Name is the function without the folders of its import path.
func (f Frame) Name() string {
	path, _, _ := strings.Cut(f.Func, "(")
	return f.Func[strings.LastIndexByte(path, '/')+1:]
}

// Qualified is Name, with the file where a function's name does not say whose it is.
func (f Frame) Qualified() string {
	if f.Runtime == Python || f.Runtime == Node {
		return f.File + "'s " + f.Func
	}
	return f.Name()
}

// String gives the function's name, and the file from its repository's root.
func (f Frame) String() string {
	if parts := strings.SplitN(f.File, "/", 4); len(parts) == 4 && parts[0] == "github.com" && !strings.Contains(f.File, "@") {
		f.File = parts[3]
	}
	return fmt.Sprintf("%s (%s)", f.Name(), f.Position())
}

// Position gives the file, and the line if the dump has it.
func (f Frame) Position() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}
