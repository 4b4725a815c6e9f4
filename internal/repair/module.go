// Package repair writes a twin as a small Go module for a learner to mend, and builds what they made of it.
package repair

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/diaglab/diaglab"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/service"
)

// The files of a module that are not Go.
const (
	labelFile  = "exercise.json"
	schemaFile = "schema.sql"
	startFile  = "start.sh"
)

const labelFormat = 1

// label tells which exercise a module is.
type label struct {
	Format  int    `json:"format"`
	Profile string `json:"profile"`
}

//go:embed templates
var templates embed.FS

// Files makes the module of a twin, as the text of each file by its name. A learner gets the buggy one.
func Files(s faults.Scenario) (map[string]string, error) {
	t, err := s.Target(service.Spec{Hold: s.Family.Hold})
	if err != nil {
		return nil, err
	}
	var gone []string
	if s.Variant == fault.Buggy {
		gone = slices.Clone(s.FixOnly)
	}
	if t.Database == target.NoDatabase {
		gone = append(gone, "HasDatabase")
	}
	files, err := code(s, gone)
	if err != nil {
		return nil, fmt.Errorf("the module of %s: %w", s, err)
	}
	files["go.mod"], files["go.sum"] = pins()
	files["README.md"] = readme(s, t)
	files[labelFile] = fmt.Sprintf("{\"format\": %d, \"profile\": %q}\n", labelFormat, s.Profile)
	if t.Schema != "" {
		files[schemaFile] = statements(t.Schema, gone)
	}
	if script := startScript(t); script != "" {
		files[startFile] = "#!/bin/sh\n# The platform runs this, with the program as its argument.\n" + script + "\n"
	}
	return files, nil
}

// startScript is the shell script through which the target starts, if it has one.
func startScript(t *target.Target) string {
	if t.Start[0] != shell {
		return ""
	}
	return t.Start[2]
}

func readme(s faults.Scenario, t *target.Target) string {
	return fill("README.md.tmpl", struct {
		Symptom, File              string
		Must                       []string
		Database, Schema, Upstream bool
		Hold                       time.Duration
	}{
		s.Family.Symptom, serviceFile, s.Family.Module().Must,
		t.Database != target.NoDatabase, t.Schema != "", t.Upstream != nil || t.Write != nil && t.Write.Effect != "", s.Family.Hold,
	})
}

func fill[T any](name string, values T) string {
	var text strings.Builder
	if err := template.Must(template.ParseFS(templates, "templates/"+name)).Execute(&text, values); err != nil {
		panic(err) // The templates and their values are our own.
	}
	return text.String()
}

// statements puts each statement of a schema on a line, but for those that mention what is gone.
func statements(schema string, gone []string) (text string) {
	for statement := range strings.SplitSeq(schema, ";") {
		if !mentions(statement, gone) {
			text += strings.TrimSpace(statement) + ";\n"
		}
	}
	return text
}

// pins gives a go.mod and a go.sum for pgx and what it imports, at the versions that diaglab is built with.
func pins() (mod, sum string) {
	needed := func(line string) bool {
		return strings.HasPrefix(line, "github.com/jackc/") || strings.HasPrefix(line, "golang.org/x/sync ") || strings.HasPrefix(line, "golang.org/x/text ")
	}
	var version, direct, indirect string
	for line := range strings.Lines(diaglab.GoMod) {
		switch words := strings.Fields(line); {
		case strings.HasPrefix(line, "go "):
			version = line
		case strings.Contains(line, "/pgx/"):
			direct += line
		case needed(strings.TrimSpace(line)):
			indirect += fmt.Sprintf("\t%s %s // indirect\n", words[0], words[1])
		}
	}
	for line := range strings.Lines(diaglab.GoSum) {
		if needed(line) {
			sum += line
		}
	}
	return "module example.com/shop\n\n" + version + "\nrequire " + strings.TrimSpace(direct) + "\n\nrequire (\n" + strings.Join(slices.Sorted(strings.Lines(indirect)), "") + ")\n", sum
}

// Write puts a module's files into a folder that is new or empty.
func Write(dir string, files map[string]string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and nothing in it is overwritten: name another folder with --out", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range files {
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(text)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Module is a learner's folder, with the fault that it was written for.
type Module struct {
	faults.Entry
	// Dir is absolute.
	Dir string
}

// Open reads which exercise a folder holds.
func Open(dir string) (m Module, err error) {
	path := filepath.Join(dir, labelFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("%s has no %s: name a folder that diaglab exercise repair wrote", dir, labelFile)
	}
	var l label
	if err == nil {
		err = json.Unmarshal(text, &l)
	}
	if err == nil && l.Format != labelFormat {
		err = fmt.Errorf("its format is %d, and this diaglab reads %d", l.Format, labelFormat)
	}
	if err == nil {
		m.Entry, err = faults.Find(l.Profile)
	}
	if err != nil {
		return m, fmt.Errorf("%s: %w", path, err)
	}
	m.Dir, err = filepath.Abs(dir)
	return m, err
}
