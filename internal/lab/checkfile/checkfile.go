// Package checkfile reads diaglab.yaml, the description of a user's service.
// Every mistake names its line and the likely fix.
package checkfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/diaglab/diaglab/driver/target"
)

// DefaultName is the file that check reads unless it is told another. It may also be spelled as otherName.
const (
	DefaultName = "diaglab.yaml"
	otherName   = "diaglab.yml"
)

const (
	maxFileBytes   = 1 << 20
	maxSchemaBytes = 64 << 20
	maxEntries     = 1000
	maxDepth       = 100
	maxDuration    = 30 * time.Minute
)

// File is a service and what to make of its findings.
type File struct {
	Target *target.Target
	// Slow and Streams list all the requests of their kind. Target has the first of each.
	Slow    []*target.Slow
	Streams []*target.Stream
	// Accept has the reason for each cause, or "cause in request", that does not fail the check.
	Accept map[string]string
	// SpeaksOfStopping is set if the file has a key of the stop probe's own.
	SpeaksOfStopping bool
}

// Mistake is something wrong in the file.
type Mistake struct {
	Line    int
	Message string
}

func (m *Mistake) Error() string { return fmt.Sprintf("line %d: %s", m.Line, m.Message) }

// Locate returns path or, if that is a folder, the default file in it.
func Locate(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path, nil
	}
	usual, other := filepath.Join(path, DefaultName), filepath.Join(path, otherName)
	if _, err := os.Stat(other); err != nil {
		return usual, nil
	}
	if _, err := os.Stat(usual); err != nil {
		return other, nil
	}
	return "", fmt.Errorf("both %s and %s are there; remove one, or name the one to use", usual, other)
}

// Load reads the file at path or, if that is a folder, the default file in it.
func Load(path string) (*File, error) {
	path, err := Locate(path)
	if err != nil {
		return nil, err
	}
	text, err := readText(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s; diaglab check --init writes one to start from", path)
	}
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	file, err := Parse(text, dir)
	if mistake, ok := errors.AsType[*Mistake](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", path, mistake.Line, mistake.Message)
	}
	return file, err
}

// Parse reads the text of a file that lies in dir. Its error is a *Mistake.
func Parse(text []byte, dir string) (*File, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		if err = decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
			return nil, &Mistake{second.Line, "a second document starts here; one file describes one service"}
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxMistake(err, string(text))
	}
	root := value{reader: &reader{}}
	if len(document.Content) > 0 {
		root.node = document.Content[0]
	}
	file := read(root.section(topKeys), dir)
	if root.mistake != nil {
		return nil, root.mistake
	}
	return file, nil
}

// syntaxMistake adds the likely fix to what the YAML library says.
func syntaxMistake(err error, text string) *Mistake {
	m := &Mistake{Line: 1, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if _, scanErr := fmt.Sscanf(m.Message, "line %d:", &m.Line); scanErr == nil {
		_, m.Message, _ = strings.Cut(m.Message, ": ")
	}
	// The library names where the enclosing construct began, so the cause may be on a later line.
	lines := strings.Split(text, "\n")
	// A pasted command breaks at its first header, which may be some lines down.
	at := min(max(m.Line, 1), len(lines)) - 1
	for at > 0 && strings.HasSuffix(strings.TrimSpace(lines[at-1]), `\`) {
		at--
	}
	if _, rest, _ := strings.Cut(lines[at], ": "); isCurl(rest) && !strings.Contains(m.Message, "expected") {
		return &Mistake{at + 1, pasteAsBlock + " (" + m.Message + ")"}
	}
	for i := max(m.Line-1, 0); i < len(lines); i++ {
		if fix := lineFix(lines[i]); fix != "" {
			return &Mistake{i + 1, fix + " (" + m.Message + ")"}
		}
	}
	m.Message += "; check the indentation and the quotes here and just below"
	return m
}

const noBreakSpace = "it has a no-break space, as text pasted from a page may; type plain spaces"

// lineFix names what is wrong with a line that is no YAML even on its own.
func lineFix(line string) string {
	content := strings.TrimLeft(line, " \t")
	if strings.Contains(line[:len(line)-len(content)], "\t") && content != "" {
		return "indent with spaces, not tabs"
	}
	if strings.HasPrefix(content, "```") {
		return "remove the Markdown fence"
	}
	if strings.Contains(line, ":\u00a0") || strings.HasPrefix(content, "\u00a0") {
		return noBreakSpace
	}
	if yaml.Unmarshal([]byte(content), new(yaml.Node)) == nil {
		return ""
	}
	_, rest, _ := strings.Cut(content, ": ")
	switch {
	case strings.ContainsAny(rest, "“”‘’"):
		return "type plain quotes, not curly ones"
	case strings.Contains(rest, "${") && strings.IndexAny(rest, "[{") == 0 && strings.Count(rest, "[") == strings.Count(rest, "]"):
		return `inside [ ] or { }, put a value with a placeholder in quotes: "${PORT}"`
	case strings.Contains(rest, ": $") && strings.HasPrefix(rest, "{") && strings.Contains(rest, "]"):
		return `inside { }, put a JSON path with brackets in quotes: "$.items[0].id"`
	case strings.Contains(rest, "?") && strings.IndexAny(rest, "[{") == 0 && strings.Count(rest, "[") == strings.Count(rest, "]"):
		return `inside [ ] or { }, put a request with a query in quotes: "GET /report?year=2020"`
	case strings.Count(rest, "[") > strings.Count(rest, "]"), strings.Count(rest, "{") > strings.Count(rest, "}"):
		return "close the bracket that this line opens"
	case strings.Count(rest, `"`)%2 == 1, strings.Count(rest, "'")%2 == 1:
		return "close the quote that this line opens"
	}
	return "put this line's value in single quotes"
}

func readText(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is past the limit of %d MiB", path, limit>>20)
	}
	return text, err
}
