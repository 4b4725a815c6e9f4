package repair

import (
	"go/ast"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

const (
	labPath     = "github.com/diaglab/diaglab/"
	libraryPath = labPath + "internal/service"
)

// labOnly names what the library has for disguises, red herrings, rescues and putting twins together. Of its spec a module has the hold alone.
func labOnly() []string {
	names := []string{"Names", "Life", "endLife", "Reclaim", "reclaims", "AtRescue", "mislead", "parts"}
	for field := range reflect.TypeFor[service.Spec]().Fields() {
		if field.Name != "Hold" {
			names = append(names, field.Name)
		}
	}
	return names
}

// isWrapper holds for the methods that, with no disguise and no scale, return their argument.
func isWrapper(name string) bool {
	return name == "SQL" || name == "Rename" || name == "Scaled" || name == "paced"
}

// strip takes the lab out of a file, and whatever mentions one of the names that are gone.
func (s *source) strip(gone []string) {
	imports, inLibrary := s.imports(), s.tree.Name.Name == "service"
	ast.PreorderStack(s.tree, nil, func(n ast.Node, stack []ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			if slices.Contains(gone, n.Name) {
				s.removeAround(append(stack, n))
			}
		case *ast.CallExpr:
			if method, ok := n.Fun.(*ast.SelectorExpr); ok && isWrapper(method.Sel.Name) {
				s.replace(n.Pos(), n.Lparen+1, "")
				s.replace(n.Rparen, n.End(), "")
			}
		case *ast.SelectorExpr:
			from := imports[nameOf(n.X)]
			switch {
			case from == libraryPath:
				s.replace(n.Pos(), n.Sel.Pos(), "")
			case strings.HasPrefix(from, labPath) && !inLibrary:
				s.removeLines(stack[1])
			case from == "":
				// In a family, s.Service is the embedded service, unless it is joined to a text as the service's name.
				_, joined := stack[len(stack)-1].(*ast.BinaryExpr)
				if value := plainValue(n.Sel.Name); value != "" && (n.Sel.Name != "Service" || inLibrary || joined) {
					s.replace(n.Pos(), n.End(), value)
					return false
				}
			}
		}
		return true
	})
}

// plainValue is what a field of the service holds when there is no disguise and no rescue, or "".
func plainValue(name string) string {
	if value := reflect.ValueOf(disguise.Disguise(0).Names()).FieldByName(name); value.Kind() == reflect.String {
		return strconv.Quote(value.String())
	}
	if name == "Life" {
		return "context.Background()"
	}
	return ""
}

// removeAround removes the smallest thing around the last node of a stack that can go by itself.
func (s *source) removeAround(stack []ast.Node) {
	for i := len(stack) - 1; i > 0; i-- {
		switch n := stack[i].(type) {
		case *ast.KeyValueExpr:
			s.removeItem(n)
			return
		case ast.Stmt:
			if !standsAlone(stack[:i]) {
				continue
			}
		case *ast.Field:
			if _, inStruct := stack[i-2].(*ast.StructType); !inStruct {
				continue
			}
		case *ast.FuncDecl, ast.Spec:
		default:
			continue
		}
		s.removeLines(stack[i])
		return
	}
}

// standsAlone reports whether a statement below the stack has lines of its own, and is not all that an if does.
func standsAlone(stack []ast.Node) bool {
	switch parent := stack[len(stack)-1].(type) {
	case *ast.BlockStmt:
		switch stack[len(stack)-2].(type) {
		case *ast.IfStmt, *ast.FuncLit, *ast.FuncDecl:
			return len(parent.List) > 1
		}
		return true
	case *ast.CaseClause:
		return true
	}
	return false
}
