package checkfile

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/diaglab/diaglab/driver/mask"
)

// command reads a list of words, or a string that means the same with or without a shell.
func (v value) command(where scope) []string {
	var words []string
	switch {
	case !v.present():
		return nil
	case v.node.Kind != yaml.ScalarNode:
		for _, word := range v.list() {
			// To YAML a bare ~ or null is no word, but to a command it is.
			words = append(words, cmp.Or(word.text(), word.node.Value))
		}
	case strings.ContainsAny(strings.ReplaceAll(v.text(), "${", ""), "\"'|&;<>*\\$`\n") || strings.Contains(strings.Fields(v.text() + " x")[0], "="):
		v.fail(`commands run directly, with no shell; write a list such as [./app, -flag, "a value"], or [sh, -c, "exec ..."]`)
	default:
		words = strings.Fields(v.text())
	}
	if len(words) == 0 || words[0] == "" {
		v.fail("the command is empty")
		return nil
	}
	if program, flags, spaced := strings.Cut(words[0], " "); spaced && len(words) == 1 && (strings.HasPrefix(flags, "-") || !strings.Contains(program, "/")) {
		v.fail("part the command's words with commas, as in [%s]", strings.Join(strings.Fields(mask.Labelled(words[0])), ", "))
	}
	// A shell fills in its own ${NAME}.
	if isShell(words[0]) {
		where = inShell
	}
	for _, word := range words {
		v.template(word, where)
	}
	return words
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(program))
}

func (v value) commands() [][]string {
	items := v.list()
	// Several bare words are one command, written without its outer brackets.
	if len(items) > 1 && items[0].node.Kind == yaml.ScalarNode && !strings.Contains(items[0].text(), " ") &&
		slices.ContainsFunc(items[1:], func(item value) bool {
			return item.node.Kind == yaml.ScalarNode && !strings.ContainsAny(item.text(), " /")
		}) {
		v.fail("this takes a list of commands, each a list, as in [[./migrate, up], [./seed]]")
	}
	var commands [][]string
	for _, item := range items {
		if !item.present() {
			item.fail("the command is empty")
		}
		commands = append(commands, item.command(inProcess))
	}
	return commands
}

// startCommand refuses go run, which takes the SIGTERM itself and has descriptors that are not the service's.
func (v value) startCommand() []string {
	command := v.command(inProcess)
	words := strings.Fields(strings.Join(command, " "))
	for i := 0; i+1 < len(words); i++ {
		if filepath.Base(words[i]) != "go" || words[i+1] != "run" {
			continue
		}
		rest := words[i+2:]
		// The build takes the leading flags and the package, or every .go file.
		end := slices.IndexFunc(rest, func(word string) bool { return strings.ContainsAny(word, "./") && !strings.HasPrefix(word, "-") }) + 1
		for end < len(rest) && strings.HasSuffix(rest[end], ".go") {
			end++
		}
		v.fail("go run would take the signals meant for the service. Use these lines instead:\n  build: %s\n  start: %s",
			flow(append([]string{"go", "build", "-o", "app"}, rest[:end]...)), mask.Labelled(flow(append([]string{"./app"}, rest[end:]...))))
	}
	return command
}

// flow writes a command as a YAML list.
func flow(words []string) string {
	for i, word := range words {
		if strings.ContainsAny(word, "${}[]:,#\"'*&") {
			words[i] = "'" + strings.ReplaceAll(word, "'", "''") + "'"
		}
	}
	return "[" + strings.Join(words, ", ") + "]"
}
