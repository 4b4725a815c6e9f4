package repair

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
)

// twins names the function of each of a family's twins.
func twins(family *fault.Family) (names []string) {
	for _, f := range family.Faults {
		names = append(names, f.Buggy.Name(), f.Fixed.Name())
	}
	return names
}

// keepOneTwin removes the other twin's function, and the comment of every twin's, which gives its bug or its repair away.
func (s *source) keepOneTwin(scenario faults.Scenario) {
	own, other := scenario.Twin(scenario.Variant).Name(), scenario.Twin(scenario.Other().Variant).Name()
	all := twins(scenario.Family)
	ast.Inspect(s.tree, func(n ast.Node) bool {
		switch fn, _ := n.(*ast.FuncDecl); {
		case fn != nil && fn.Name.Name == other:
			s.removeLines(fn)
		case fn != nil && fn.Doc != nil && slices.Contains(all, fn.Name.Name):
			s.replace(fn.Doc.Pos(), fn.Pos(), "")
		case nameOf(n) == other:
			s.replace(n.Pos(), n.End(), own)
		}
		return true
	})
}

// bindParts does away with the fields that hold a service's parts. The function
// in each takes the field's name, and becomes a method if it is given its owner.
func (s *source) bindParts(functions map[string]string) {
	isPart := func(name string) bool { _, ok := functions[name]; return ok }
	// receivers has the place of the owner among each part's parameters, or -1.
	receivers := map[string]int{}
	for _, d := range s.tree.Decls {
		for part, name := range functions {
			if fn, ok := d.(*ast.FuncDecl); ok && fn.Recv == nil && fn.Name.Name == name {
				receivers[part] = s.declarePart(fn, part)
			}
		}
	}
	ast.Inspect(s.tree, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.StructType:
			for _, field := range n.Fields.List {
				if len(field.Names) > 0 && isPart(field.Names[0].Name) {
					s.removeLines(field)
				}
			}
		case *ast.AssignStmt:
			if field, ok := n.Lhs[0].(*ast.SelectorExpr); ok && isPart(field.Sel.Name) {
				s.removeLines(n)
			}
		case *ast.CallExpr:
			if field, ok := n.Fun.(*ast.SelectorExpr); ok && functions[field.Sel.Name] != "" {
				if at := receivers[field.Sel.Name]; at >= 0 {
					s.removeItem(n.Args[at])
				} else {
					s.replace(field.Pos(), field.Sel.Pos(), "")
				}
			}
		}
		return true
	})
}

func (s *source) declarePart(fn *ast.FuncDecl, part string) (receiver int) {
	params := fn.Type.Params.List
	receiver = slices.IndexFunc(params, func(p *ast.Field) bool { return pointee(p.Type) != "" })
	if receiver >= 0 {
		part = "(" + strings.TrimPrefix(s.textOf(params[receiver]), "_ ") + ") " + part
		s.removeItem(params[receiver])
	}
	s.replace(fn.Name.Pos(), fn.Name.End(), part)
	return receiver
}
