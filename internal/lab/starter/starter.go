// Package starter drafts a first diaglab.yaml from what a project's files and its OpenAPI document say.
package starter

import (
	"cmp"
	_ "embed" // for the starter file
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/diaglab/diaglab/internal/lab/checkfile"
)

//go:embed starter.yaml
var template string

// Result says what was written.
type Result struct {
	File string `json:"file"`
	// Project is the kind that was recognised, if any.
	Project string `json:"project,omitempty"`
	// Requests were drafted ready to run, and Unfinished as comments or not at all.
	Requests   int `json:"requests,omitempty"`
	Unfinished int `json:"unfinished,omitempty"`
	// Notes are what the user must still see to.
	Notes []string `json:"notes,omitempty"`
}

// Write writes a commented file at path or, if that is a folder, in it. It overwrites nothing.
// The OpenAPI document is optional.
func Write(path, openAPI string) (*Result, error) {
	path, err := checkfile.Locate(path)
	if err != nil {
		return nil, err
	}
	d := &draft{Result: Result{File: path}, text: template}
	if openAPI != "" {
		if err := d.addRequests(openAPI); err != nil {
			return nil, fmt.Errorf("%s: %w", openAPI, err)
		}
	}
	d.addProject(scan(filepath.Dir(path)))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s is there already, and was left as it is", path)
	}
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(d.text)
	return &d.Result, errors.Join(err, file.Close())
}

// A draft is the template, with what is known filled in.
type draft struct {
	Result
	text string
	// health is the path that the OpenAPI document gives for it, if any.
	health string
}

// set puts lines in the place of a key of the template, whether that is commented out or not.
func (d *draft) set(key, lines string) {
	at := regexp.MustCompile(`(?m)^(# )?` + key + `:.*\n(#   .*\n)*`).FindStringIndex(d.text)
	d.text = d.text[:at[0]] + lines + "\n" + d.text[at[1]:]
}

func (d *draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// quote writes any text as one YAML value on one line, so that it can end neither the value nor a comment around it.
// The library's encoder may spread a value over several lines.
func quote(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	switch {
	case strings.Trim(text, "-") != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789./_-") == "" && !strings.EqualFold(text, "null"):
		return text
	case strings.Contains(text, `"`) && printable(text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

// printable makes text fit for a comment.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

func list(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func (d *draft) addProject(f *folder) {
	var p *project
	for _, recognise := range []func(*folder) *project{goProject, mavenProject, djangoProject, pythonProject, nodeProject} {
		if p = recognise(f); p != nil {
			break
		}
	}
	if p == nil {
		d.set("health", "health: "+quote("GET "+cmp.Or(d.health, "/healthz")))
		return
	}
	d.Project, d.Notes = p.kind, append(d.Notes, p.notes...)
	d.set("build", "# build: [make]                               # once, before any probe")
	if p.build != nil {
		d.set("build", "build: "+list(p.build))
	}
	d.set("start", "start: "+list(p.start))
	if !strings.Contains(fmt.Sprint(p.start, p.env), "${PORT}") && !f.mentions(p.language, `\bPORT\b`) {
		d.note("It must listen on 127.0.0.1, at the port in the variable PORT; or pass ${PORT} to it under start.")
	}
	health := cmp.Or(d.health, f.healthPath(p.language), p.health)
	if d.set("health", "health: "+quote("GET "+cmp.Or(health, "/"))); health == "" {
		d.note("No health route was found. Under health, name any request that answers 2xx.")
	}
	d.addDatabase(f, p)
}

func (d *draft) addDatabase(f *folder, p *project) {
	env := p.env
	if env == nil {
		env = f.databaseSettings(p.language)
	}
	if env != nil {
		d.set("env", "env:\n  "+strings.Join(env, "\n  "))
	}
	switch reaches := strings.Contains(fmt.Sprint(env), "${D"); {
	case reaches && p.migrate != nil:
		d.set("migrate", "migrate: ["+list(p.migrate)+"]")
	case reaches && f.has("schema.sql"):
		d.set("schema", "schema: schema.sql")
	// Migrations would otherwise run on whatever database the project's own settings name.
	case p.migrate != nil:
		d.set("migrate", "# migrate: ["+list(p.migrate)+"]")
		d.note("It seems to read no database settings from its environment, so it would use its own database. Have it read DATABASE_URL, then remove the # from env and migrate.")
	}
}
