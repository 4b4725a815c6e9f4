package observe

import (
	"os"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/driver/mask"
	"github.com/diaglab/diaglab/evidence"
)

// Redactor masks observations. It is safe for concurrent use.
type Redactor struct{ mask.Masker }

// NewRedactor hides this machine's names, and the values of diaglab's
// environment, which its children inherit, except for the public ones.
func NewRedactor(public ...string) *Redactor {
	r := &Redactor{}
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		r.Hide(home, "~")
	}
	for _, name := range localNames() {
		r.Hide(name, "[name]")
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); !slices.Contains(public, value) {
			r.HideSetting(name, value)
		}
	}
	return r
}

// Names masks known values in the names of an observation's files, processes and columns.
// Labels are left alone here, since masking by them could give two files one name.
func (r *Redactor) Names(o *evidence.Observation) {
	switch {
	case o.Descriptors != nil:
		for i, d := range o.Descriptors.List {
			if d.Kind == evidence.FileDescriptor {
				o.Descriptors.List[i].Name = r.Known(d.Name)
			}
		}
	case o.Files != nil:
		for i, name := range o.Files.Names {
			o.Files.Names[i] = r.Known(name)
		}
	case o.Rows != nil:
		for i, c := range o.Rows.Columns {
			o.Rows.Columns[i].Name = r.Known(c.Name)
		}
	case o.Trial != nil:
		r.points(o.Trial.Points)
	case o.Plan != nil:
		r.points(o.Plan.Points)
	case o.Processes != nil:
		for i, p := range o.Processes.List {
			o.Processes.List[i].Name = r.Known(p.Name)
		}
	}
}

// points masks what a statement has outside its literals, such as the name of a schema that is a kept value.
func (r *Redactor) points(points []evidence.Point) {
	for i, p := range points {
		points[i].Text = r.Known(p.Text)
	}
}

// Output masks what a process printed. Goroutine labels go too, since they may hold anything.
func (r *Redactor) Output(output string) string { return r.Text(outputWithoutLabels(output)) }

// Log masks a service's output and notes the handed-out secrets in it.
func (r *Redactor) Log(output string) *evidence.Log {
	log := &evidence.Log{Text: []byte(r.Output(output))}
	for _, leak := range r.Leaks(output) {
		log.Secrets = append(log.Secrets, evidence.Secret{Name: leak.Name, Line: leak.Line})
	}
	return log
}
