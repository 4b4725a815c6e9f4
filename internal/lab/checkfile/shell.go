package checkfile

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// shellWords splits a command as bash would, and runs nothing. A variable becomes the placeholder of its name.
func shellWords(command string) ([]string, error) {
	config := &expand.Config{Env: expand.FuncEnviron(func(name string) string { return "${" + name + "}" })}
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil {
			return nil, fmt.Errorf("it is not one plain command; close its quotes, quote a URL with &, and remove any | or > (%w)", err)
		}
		if !isPlain(word.Parts) {
			return nil, errors.New("no shell runs it, so $(...) and the like cannot work; get the value with vars or before, and write ${NAME}")
		}
		text, err := expand.Literal(config, word)
		if err != nil {
			return nil, err
		}
		// A backslash that ended a line escapes a space instead, once YAML has folded the lines or if a space follows it.
		if first, ok := word.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, `\ `) {
			if text = text[1:]; text == "" {
				continue
			}
		}
		words = append(words, text)
	}
	return words, nil
}

func isPlain(parts []syntax.WordPart) bool {
	for _, part := range parts {
		plain := false
		switch p := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			plain = true
		case *syntax.DblQuoted:
			plain = isPlain(p.Parts)
		case *syntax.ParamExp:
			plain = p.Param != nil && isName(p.Param.Value) && (p.Short || int(p.End().Offset()-p.Pos().Offset()) == len("${"+p.Param.Value+"}"))
		}
		if !plain {
			return false
		}
	}
	return true
}
