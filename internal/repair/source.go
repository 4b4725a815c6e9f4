package repair

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// source is a Go file with the edits that wait to be made. Edits go to its text, so that comments and layout survive.
type source struct {
	name, text string
	tree       *ast.File
	edits      []edit
}

type edit struct {
	from, to int
	text     string
}

func parse(name, text string) (*source, error) {
	tree, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
	return &source{name: name, text: text, tree: tree}, err
}

// parseAll reads a package's files, without its tests.
func parseAll(files fs.FS) ([]*source, error) {
	names, err := fs.Glob(files, "*.go")
	if err != nil {
		return nil, err
	}
	var all []*source
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		s, err := parse(name, string(text))
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

func (s *source) offset(p token.Pos) int { return int(p - s.tree.FileStart) }

func (s *source) textOf(n ast.Node) string { return s.text[s.offset(n.Pos()):s.offset(n.End())] }

func (s *source) replace(from, to token.Pos, text string) {
	s.edits = append(s.edits, edit{s.offset(from), s.offset(to), text})
}

// removeItem takes an item out of a list on one line, with its comma.
func (s *source) removeItem(n ast.Node) {
	from, to := s.offset(n.Pos()), s.offset(n.End())
	if s.text[to] == ',' {
		to++
	}
	s.edits = append(s.edits, edit{from, to, ""})
}

// removeLines takes out the lines of a node, with the comment above them.
func (s *source) removeLines(n ast.Node) {
	lineStart := func(at int) int { return strings.LastIndexByte(s.text[:at], '\n') + 1 }
	from, to := lineStart(s.offset(n.Pos())), s.offset(n.End())
	for from > 0 && strings.HasPrefix(strings.TrimSpace(s.text[lineStart(from-1):from]), "//") {
		from = lineStart(from - 1)
	}
	s.edits = append(s.edits, edit{from, to + strings.IndexByte(s.text[to:], '\n') + 1, ""})
}

// apply makes the edits. One that begins inside another is void.
func (s *source) apply() error {
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Or(a.from-b.from, b.to-a.to) })
	var text strings.Builder
	done := 0
	for _, e := range s.edits {
		if e.from >= done {
			text.WriteString(s.text[done:e.from] + e.text)
			done = e.to
		}
	}
	edited, err := parse(s.name, text.String()+s.text[done:])
	*s = *edited
	return err
}

// imports gives the path of each imported package, by its name.
func (s *source) imports() map[string]string {
	paths := map[string]string{}
	for _, spec := range s.tree.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths[path.Base(strings.TrimSuffix(imported, "/v5"))] = imported
	}
	return paths
}

// body is the text after the package clause and the imports.
func (s *source) body() string {
	end := s.tree.Name.End()
	for _, d := range s.tree.Decls {
		if group, ok := d.(*ast.GenDecl); ok && group.Tok == token.IMPORT {
			end = group.End()
		}
	}
	return s.text[s.offset(end):]
}

// nameOf is the name of an identifier, and "" for any other node.
func nameOf(n ast.Node) string {
	if id, ok := n.(*ast.Ident); ok {
		return id.Name
	}
	return ""
}

// pointee is T for the type *T, and otherwise "".
func pointee(e ast.Expr) string {
	if star, ok := e.(*ast.StarExpr); ok {
		return nameOf(star.X)
	}
	return ""
}
