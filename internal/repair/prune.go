package repair

import (
	"go/ast"
	"go/token"
	"slices"
)

// declaration is a function, a method, or one spec of a const, var or type.
type declaration struct {
	in   *source
	node ast.Node
	// group is the declaration around a spec.
	group *ast.GenDecl
	names []string
	// receiver is a method's type.
	receiver string
	// uses has the plain names that it mentions, and those after a dot with the dot.
	uses map[string]bool
}

func declarations(files []*source) (all []*declaration) {
	for _, s := range files {
		for _, d := range s.tree.Decls {
			switch d := d.(type) {
			case *ast.FuncDecl:
				fn := &declaration{in: s, node: d, names: []string{d.Name.Name}, uses: uses(d)}
				if d.Recv != nil {
					fn.receiver = pointee(d.Recv.List[0].Type) + nameOf(d.Recv.List[0].Type)
				}
				all = append(all, fn)
			case *ast.GenDecl:
				for _, spec := range d.Specs {
					if d.Tok != token.IMPORT {
						all = append(all, &declaration{in: s, node: spec, group: d, names: namesOf(spec), uses: uses(spec)})
					}
				}
			}
		}
	}
	return all
}

func namesOf(spec ast.Spec) (names []string) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		names = append(names, spec.Name.Name)
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			names = append(names, name.Name)
		}
	}
	return names
}

func uses(root ast.Node) map[string]bool {
	used := map[string]bool{}
	ast.PreorderStack(root, nil, func(n ast.Node, stack []ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok {
			return true
		}
		name := id.Name
		switch parent := stack[len(stack)-1].(type) {
		case *ast.SelectorExpr:
			if parent.Sel == id {
				name = "." + name
			}
		case *ast.KeyValueExpr:
			if parent.Key == id {
				name = "." + name
			}
		case *ast.FuncDecl:
			return true
		case *ast.Field:
			if parent.Type != id {
				return true
			}
		}
		used[name] = true
		return true
	})
	return used
}

// reachable goes by names alone, so it may keep a method that only shares its name with one in use.
func reachable(all []*declaration) (live []*declaration) {
	used := map[string]bool{"main": true, ".Error": true}
	for before := -1; before < len(live); {
		before = len(live)
		for _, d := range all {
			needed := slices.ContainsFunc(d.names, func(name string) bool { return used[name] })
			if d.receiver != "" {
				needed = used[d.receiver] && used["."+d.names[0]]
			}
			if needed && !slices.Contains(live, d) {
				live = append(live, d)
				for name := range d.uses {
					used[name] = true
				}
			}
		}
	}
	return live
}

// prune removes what main cannot reach, and the unused fields of the named structs.
func prune(files []*source, structs ...string) {
	all := declarations(files)
	live := reachable(all)
	for _, d := range all {
		switch {
		case slices.Contains(live, d):
			if spec, ok := d.node.(*ast.TypeSpec); ok && slices.Contains(structs, spec.Name.Name) {
				d.in.pruneFields(spec, live)
			}
		case d.group != nil && !slices.ContainsFunc(live, func(other *declaration) bool { return other.group == d.group }):
			d.in.removeLines(d.group)
		default:
			d.in.removeLines(d.node)
		}
	}
}

func (s *source) pruneFields(spec *ast.TypeSpec, live []*declaration) {
	unused := func(field *ast.Ident) bool {
		return !slices.ContainsFunc(live, func(d *declaration) bool {
			return d.uses["."+field.Name] && (field.IsExported() || d.uses[spec.Name.Name])
		})
	}
	for _, field := range spec.Type.(*ast.StructType).Fields.List {
		if kept := slices.DeleteFunc(slices.Clone(field.Names), unused); len(kept) == 0 && len(field.Names) > 0 {
			s.removeLines(field)
		} else if len(kept) < len(field.Names) {
			s.replace(field.Pos(), field.Type.Pos(), joinNames(kept)+" ")
		}
	}
}

func joinNames(names []*ast.Ident) string {
	text := names[0].Name
	for _, name := range names[1:] {
		text += ", " + name.Name
	}
	return text
}
