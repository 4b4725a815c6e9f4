package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/text"
)

//go:embed assets
var assets embed.FS

// Templates render self-contained pages from the report's components and a caller's own.
type Templates struct {
	set    *template.Template
	policy string
}

// NewTemplates reads assets/*.html, *.css and *.js from the report's files, and then
// from each of more. They are part of the binary, so a fault in one is a panic.
func NewTemplates(more ...fs.FS) *Templates {
	sources := append([]fs.FS{assets}, more...)
	style, script := concatenate(sources, "assets/*.css"), concatenate(sources, "assets/*.js")
	t := &Templates{policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'",
		hashSource(style), hashSource(script))}
	t.set = template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"policy": t.Policy,
		"plural": evidence.Plural,
		"clip":   clip,
		"quote":  text.Quote,
	})
	for _, source := range sources {
		template.Must(t.set.ParseFS(source, "assets/*.html"))
	}
	return t
}

// Policy is the pages' Content-Security-Policy: their own style and script, and no other host.
func (t *Templates) Policy() string { return t.policy }

// Render executes one template.
func (t *Templates) Render(name string, data any) ([]byte, error) {
	var page bytes.Buffer
	if err := t.set.ExecuteTemplate(&page, name, data); err != nil {
		return nil, err
	}
	return bytes.ToValidUTF8(page.Bytes(), []byte("\uFFFD")), nil
}

func concatenate(sources []fs.FS, pattern string) string {
	var all []byte
	for _, source := range sources {
		names, _ := fs.Glob(source, pattern)
		for _, name := range names {
			text, err := fs.ReadFile(source, name)
			if err != nil {
				panic(err)
			}
			all = append(all, text...)
		}
	}
	// A browser hashes the text after doing the same, and a checkout may have CRLF.
	return string(bytes.ReplaceAll(all, []byte("\r\n"), []byte("\n")))
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
