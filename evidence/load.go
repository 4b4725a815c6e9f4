package evidence

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// The most that Load reads.
const (
	MaxBundleBytes = 512 << 20
	MaxBundleFiles = 10_000
)

// Load reads the bundle in dir. It refuses, naming the file, a bundle in which
// anything was changed, added or removed, and one of a newer format. It passes
// over what file managers add, and undoes git's conversion of line ends.
func Load(dir string) (*Bundle, error) {
	b, err := LoadFS(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("bundle %s: %w", dir, err)
	}
	return b, nil
}

// LoadFS is Load for any file system.
func LoadFS(fsys fs.FS) (*Bundle, error) {
	files, err := readFiles(fsys)
	if err != nil {
		return nil, err
	}
	var b Bundle
	// A newer format may be laid out differently, so its version is checked before its files.
	indexErr := json.Unmarshal(files[IndexFile], &b.Index)
	if b.Format > Format {
		return nil, fmt.Errorf("%s has format %d, and this diaglab reads up to %d: use a newer release", IndexFile, b.Format, Format)
	}
	if err := checkSums(files); err != nil {
		return nil, err
	}
	if indexErr != nil || b.Format < 1 {
		return nil, fmt.Errorf("%s is not a bundle's index", IndexFile)
	}
	if b.Observations, err = readObservations(files); err != nil {
		return nil, err
	}
	b.migrate()
	return &b, nil
}

func readFiles(fsys fs.FS) (map[string][]byte, error) {
	files := map[string][]byte{}
	var total int64
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || isClutter(entry.Name()) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", name)
		}
		if total += info.Size(); total > MaxBundleBytes || len(files) == MaxBundleFiles {
			return fmt.Errorf("%s takes the bundle past its limit of %d MiB in %d files", name, MaxBundleBytes>>20, MaxBundleFiles)
		}
		files[name], err = fs.ReadFile(fsys, name)
		return err
	})
	return files, err
}

// isClutter reports whether a file has the name of one that macOS, Windows or KDE adds to a folder unasked.
func isClutter(name string) bool {
	return strings.HasPrefix(name, "._") ||
		slices.Contains([]string{".ds_store", ".localized", "icon\r", "thumbs.db", "ehthumbs.db", "desktop.ini", ".directory"}, strings.ToLower(name))
}

// checkSums also gives each file the line ends that its checksum proves it had.
func checkSums(files map[string][]byte) error {
	sums, ok := files[SumsFile]
	if !ok {
		return fmt.Errorf("%s is missing", SumsFile)
	}
	listed := map[string]bool{SumsFile: true}
	for line := range strings.Lines(string(withLF(sums))) {
		line, whole := strings.CutSuffix(line, "\n")
		sum, name, _ := strings.Cut(line, "  ")
		if !whole || len(sum) != 2*sha256.Size || !fs.ValidPath(name) || listed[name] {
			return fmt.Errorf("%s is cut off or damaged at line %d", SumsFile, len(listed))
		}
		content, ok := files[name]
		if !ok {
			return fmt.Errorf("%s is missing, although %s lists it", name, SumsFile)
		}
		if files[name], ok = asSaved(content, sum); !ok {
			return mismatch(name, bytes.Contains(sums, crlf))
		}
		listed[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !listed[name] {
			return fmt.Errorf("%s was added: %s does not list it", name, SumsFile)
		}
	}
	return nil
}

var lf, crlf = []byte("\n"), []byte("\r\n")

func withLF(text []byte) []byte { return bytes.ReplaceAll(text, crlf, lf) }

// asSaved finds the content that has the checksum. Git converts either way, and a service may log with CRLF.
func asSaved(content []byte, sum string) ([]byte, bool) {
	matches := func() bool { return fmt.Sprintf("%x", sha256.Sum256(content)) == sum }
	if matches() {
		return content, true
	}
	if content = withLF(content); matches() {
		return content, true
	}
	content = bytes.ReplaceAll(content, lf, crlf)
	return content, matches()
}

func mismatch(name string, converted bool) error {
	if converted {
		return fmt.Errorf("%s does not match %s, and the bundle's line ends were converted to CRLF, as git may do: "+
			`copy it afresh, with "* -text" in a .gitattributes above it`, name, SumsFile)
	}
	return fmt.Errorf("%s was changed or cut off: it does not match %s", name, SumsFile)
}

func readObservations(files map[string][]byte) (Observations, error) {
	lines, ok := files[ObservationsFile]
	if !ok {
		return nil, fmt.Errorf("%s is missing", ObservationsFile)
	}
	var all Observations
	ids := map[string]bool{}
	for line := range bytes.Lines(lines) {
		o := &Observation{Line: len(all) + 1}
		err := json.Unmarshal(line, o)
		if err == nil && (o.ID == "" || ids[o.ID] || o.Kind() == "") {
			err = errors.New("an observation needs an id of its own and exactly one kind")
		}
		if err == nil {
			err = attachRaw(o, files)
		}
		if err != nil {
			return nil, fmt.Errorf("%s line %d: %w", ObservationsFile, o.Line, err)
		}
		ids[o.ID] = true
		all = append(all, o)
	}
	return all, nil
}

// attachRaw gives a dump or a log its text.
func attachRaw(o *Observation, files map[string][]byte) error {
	var name string
	switch {
	case o.Stacks != nil:
		name = o.Stacks.File
	case o.Log != nil:
		name = o.Log.File
	default:
		return nil
	}
	text, ok := files[name]
	if !ok {
		return fmt.Errorf("%s is missing", name)
	}
	if o.Log != nil {
		o.Log.Text = text
		return nil
	}
	parsed, err := NewStacks(text)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	parsed.File = name
	o.Stacks = parsed
	return nil
}
