package postgres

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/diaglab/diaglab/internal/lazy"
)

// A statement is one command of a SQL script.
type statement struct {
	sql  string
	line int
	// outline is the tokens in lower case with a space between them. Each string is a bare "'", so no text in one can pass for a keyword.
	outline string
	rows    string // the data after COPY FROM STDIN
}

var (
	copiesIn  = lazy.Regexp(`^copy [^(].* from stdin\b`)
	dollarTag = lazy.Regexp(`^\$([A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	// These commands guard or narrate a psql session, and change nothing in the database.
	idleCommand    = lazy.Regexp(`^\\(restrict|unrestrict|echo|encoding|timing|set ON_ERROR_STOP)(\s|$)`)
	connectCommand = lazy.Regexp(`^\\(c|connect)\s`)
)

// A splitter reads a script as psql does. What is not closed runs to the end, for the server to refuse.
type splitter struct {
	rest string
	line int
	// madeDatabase allows the \connect that pg_dump --create writes.
	madeDatabase bool
}

func split(script string) ([]statement, error) {
	var all []statement
	for s := (splitter{rest: script, line: 1}); s.skipBlanks(); {
		var err error
		if s.rest[0] == '\\' {
			err = s.skipCommand()
		} else if next := s.statement(); next.outline != "" {
			s.madeDatabase = s.madeDatabase || strings.HasPrefix(next.outline, "create database ")
			if copiesIn().MatchString(next.outline) {
				next.rows, err = s.rows()
			}
			all = append(all, next)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *splitter) take(n int) (taken string) {
	taken, s.rest = s.rest[:n], s.rest[n:]
	s.line += strings.Count(taken, "\n")
	return taken
}

func (s *splitter) takeLine() string { return s.take(through(s.rest, 0, "\n")) }

// skipBlanks passes over space and comments, and reports whether anything follows.
func (s *splitter) skipBlanks() bool {
	for {
		s.take(len(s.rest) - len(strings.TrimLeft(s.rest, " \t\r\n\f\v")))
		if strings.HasPrefix(s.rest, "--") {
			s.take(cmp.Or(strings.IndexAny(s.rest, "\r\n")+1, len(s.rest)))
		} else if n := commentLength(s.rest); n > 0 {
			s.take(n)
		} else {
			return s.rest != ""
		}
	}
}

func (s *splitter) skipCommand() error {
	line := s.line
	command := s.takeLine()
	if idleCommand().MatchString(command) || s.madeDatabase && connectCommand().MatchString(command) {
		return nil
	}
	return fmt.Errorf("line %d: only psql knows %.20s; run this file with psql under setup", line, strings.Fields(command)[0])
}

// statement reads up to a semicolon that is outside parentheses and any BEGIN ATOMIC body.
func (s *splitter) statement() statement {
	start, line := s.rest, s.line
	var outline strings.Builder
	var previous string
	for parentheses, blocks := 0, 0; s.skipBlanks(); {
		token := s.token()
		if token == ";" && parentheses <= 0 && blocks == 0 {
			break
		}
		inBody := blocks > 0 && previous != "." && previous != "as" // after those, a keyword is only a name
		switch {
		case token == "(":
			parentheses++
		case token == ")":
			parentheses--
		case token == "atomic" && previous == "begin" && parentheses == 0, token == "case" && inBody:
			blocks++
		case token == "end" && inBody:
			blocks--
		}
		outline.WriteString(" " + token)
		previous = token
	}
	return statement{sql: start[:len(start)-len(s.rest)], line: line, outline: strings.TrimPrefix(outline.String(), " ")}
}

// token reads one token, and returns it as an outline has it.
func (s *splitter) token() string {
	text := s.rest
	switch {
	case text[0] == '"':
		return strings.Join(strings.Fields(s.take(through(text, 1, `"`))), "_")
	case text[0] == '\'':
		s.take(through(text, 1, "'"))
	case strings.HasPrefix(text, "e'"), strings.HasPrefix(text, "E'"):
		s.take(escapedLength(text))
	case text[0] == '$' && dollarTag().MatchString(text):
		tag := dollarTag().FindString(text)
		s.take(through(text, len(tag), tag))
	case strings.HasPrefix(text, "/*"):
		s.take(len(text))
	default:
		return strings.ToLower(s.take(max(1, len(text)-len(strings.TrimLeftFunc(text, inWord)))))
	}
	return "'"
}

func inWord(r rune) bool {
	return r >= 0x80 || r == '_' || r == '$' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// rows reads the lines that follow a COPY statement, up to "\.".
func (s *splitter) rows() (string, error) {
	line := s.line
	if after := strings.TrimSpace(s.takeLine()); after != "" && !strings.HasPrefix(after, "--") {
		return "", fmt.Errorf("line %d: COPY FROM STDIN must end its line, with its rows below", line)
	}
	start, length := s.rest, 0
	for s.rest != "" && strings.TrimRight(s.takeLine(), "\r\n") != `\.` {
		length = len(start) - len(s.rest)
	}
	return start[:length], nil
}

// through returns the length of text up to and including the first end after from, or all of it.
func through(text string, from int, end string) int {
	if i := strings.Index(text[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

// escapedLength measures the E'…' string at the start of text.
func escapedLength(text string) int {
	for i := 2; i < len(text); i++ {
		if text[i] == '\\' || strings.HasPrefix(text[i:], "''") {
			i++
		} else if text[i] == '\'' {
			return i + 1
		}
	}
	return len(text)
}

// commentLength measures the /* comment */ at the start of text, in which others may nest. It is 0 if there is none, or no end to it.
func commentLength(text string) int {
	for i, depth := 0, 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "/*"):
			depth++
			i++
		case depth == 0:
			return 0
		case strings.HasPrefix(text[i:], "*/"):
			i++
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
