package repair

import (
	"fmt"
	"go/ast"
	"go/format"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// labWords mark a sentence as being about the lab, and not about the service.
const labWords = "fault twin twins lab rescue probe driver gate trial family pipe repair dump"

// reword applies the new names, and drops each sentence of a comment that speaks of the lab or of something that is gone.
func (s *source) reword(rename map[string]string, gone []string) {
	ast.Inspect(s.tree, func(n ast.Node) bool {
		if name := rename[nameOf(n)]; name != "" {
			s.replace(n.Pos(), n.End(), name)
		}
		return true
	})
	banned := slices.Concat(gone, strings.Fields(labWords))
	for _, comment := range s.tree.Comments {
		text := strings.Join(strings.Fields(comment.Text()), " ")
		sentences := slices.DeleteFunc(strings.SplitAfter(text, ". "), func(sentence string) bool { return mentions(sentence, banned) })
		kept := strings.TrimSpace(strings.Join(sentences, ""))
		if subject, rest, _ := strings.Cut(kept, " "); rename[subject] != "" {
			kept = rename[subject] + " " + rest
		}
		switch before := strings.TrimRight(s.text[:s.offset(comment.Pos())], "\t"); {
		case kept == text:
		case kept != "":
			s.replace(comment.Pos(), comment.End(), "// "+kept)
		case strings.HasSuffix(before, "\n"):
			s.removeLines(comment)
		default:
			s.replace(comment.Pos(), comment.End(), "")
		}
	}
}

func mentions(text string, names []string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
}

// asMain gives the file as one of package main, formatted, with those of the imports that it uses.
func (s *source) asMain(imports map[string]string) (string, error) {
	used := map[string]bool{}
	ast.Inspect(s.tree, func(n ast.Node) bool {
		if selector, ok := n.(*ast.SelectorExpr); ok && imports[nameOf(selector.X)] != "" {
			used[imports[nameOf(selector.X)]] = true
		}
		return true
	})
	var standard, others string
	for _, path := range slices.Sorted(maps.Keys(used)) {
		if strings.Contains(path, ".") {
			others += fmt.Sprintf("%q\n", path)
		} else {
			standard += fmt.Sprintf("%q\n", path)
		}
	}
	head := "package main\n"
	if s.tree.Name.Name == "main" {
		head = s.text[:s.offset(s.tree.Name.End())] + "\n"
	}
	if len(used) > 0 {
		head += "\nimport (\n" + standard + "\n" + others + ")\n"
	}
	text, err := format.Source([]byte(head + s.body()))
	return string(text), err
}
