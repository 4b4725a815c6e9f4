package fault

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/diaglab/diaglab/internal/service"
)

// Listing is a function as it stands in the source that was compiled.
type Listing struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Code string `json:"code"`
}

// Listing finds a twin's function, with its comment, in the family's source or
// in the shared service's. The lookup goes by the function itself, so what a
// lesson shows cannot drift from what runs.
func (f *Family) Listing(twin Twin) (Listing, error) {
	function := runtime.FuncForPC(reflect.ValueOf(twin.Code).Pointer())
	file, _ := function.FileLine(function.Entry())
	dot := strings.LastIndexByte(function.Name(), '.')
	pkg, name := strings.TrimPrefix(function.Name()[:dot], "github.com/diaglab/diaglab/"), function.Name()[dot+1:]
	sources := f.Source
	if pkg == "internal/service" {
		sources = service.Library
	}
	text, err := fs.ReadFile(sources, path.Base(file))
	if err != nil {
		return Listing{}, err
	}
	positions := token.NewFileSet()
	parsed, err := parser.ParseFile(positions, file, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return Listing{}, err
	}
	for _, declaration := range parsed.Decls {
		if fn, ok := declaration.(*ast.FuncDecl); ok && fn.Name.Name == name && fn.Recv == nil {
			start := positions.Position(fn.Pos())
			if fn.Doc != nil {
				start = positions.Position(fn.Doc.Pos())
			}
			return Listing{path.Join(pkg, path.Base(file)), start.Line, string(text[start.Offset:positions.Position(fn.End()).Offset])}, nil
		}
	}
	return Listing{}, fmt.Errorf("%s is not a top-level function", function.Name())
}
