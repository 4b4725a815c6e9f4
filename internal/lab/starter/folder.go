package starter

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// These bound the look at a folder that turns out to be huge, such as a home.
const (
	maxEntries     = 20_000
	maxSourceBytes = 256 << 10
	maxSources     = 2000
)

// A folder is a project's files. They are searched as text, and none is ever run.
type folder struct {
	files fs.FS
	// paths leaves out tests and dependencies, and has the shallowest first.
	paths []string
}

func scan(dir string) *folder {
	f, seen := &folder{files: os.DirFS(dir)}, 0
	others := []string{"node_modules", "vendor", "venv", "env", "site-packages", "target", "dist", "build", "test", "tests", "testdata", "examples", "diaglab-runs"}
	_ = fs.WalkDir(f.files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case err != nil || seen > maxEntries:
			return fs.SkipDir
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || slices.Contains(others, entry.Name())):
			return fs.SkipDir
		case entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), "test_") && !strings.Contains(name, "_test.") && !strings.Contains(name, ".test."):
			f.paths = append(f.paths, name)
		}
		return nil
	})
	slices.SortStableFunc(f.paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return f
}

func (f *folder) has(name string) bool {
	_, err := fs.Stat(f.files, name)
	return err == nil
}

// first returns the first of the names that is there, or "".
func (f *folder) first(names ...string) string {
	if i := slices.IndexFunc(names, f.has); i >= 0 {
		return names[i]
	}
	return ""
}

// read gives the start of a file, or "" if it cannot be read.
func (f *folder) read(name string) string {
	file, err := f.files.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxSourceBytes))
	return string(text)
}

// A language is the extensions of its files.
type language []string

// A match is the first group of a pattern, in a file.
type match struct{ file, text string }

func (f *folder) search(in language, pattern string) []match {
	var matches []match
	expression := regexp.MustCompile(pattern)
	sources := slices.DeleteFunc(slices.Clone(f.paths), func(name string) bool { return !slices.Contains(in, path.Ext(name)) })
	for _, name := range sources[:min(len(sources), maxSources)] {
		for _, groups := range expression.FindAllStringSubmatch(f.read(name), -1) {
			matches = append(matches, match{name, cmp.Or(groups[1:]...)})
		}
	}
	return matches
}

func (f *folder) mentions(in language, pattern string) bool { return f.search(in, pattern) != nil }

const healthWords = `(?:healthz|health|healthcheck|health-check|livez|ping)`

// healthPath finds a route with its leading slash or, as Django writes it, without.
func (f *folder) healthPath(in language) string {
	found := f.search(in, `["'](?:GET )?/((?:[\w-]+/)*`+healthWords+`/?)["']|path\(["']((?:[\w-]+/)*`+healthWords+`/?)["']`)
	if found == nil {
		return ""
	}
	return "/" + found[0].text
}

// databaseSettings gives a line of env for each variable such as POSTGRES_HOST that the sources name.
func (f *folder) databaseSettings(in language) []string {
	placeholders := map[string]string{
		"URL": "DATABASE_URL", "URI": "DATABASE_URL", "DSN": "DATABASE_URL", "HOST": "DB_HOST", "PORT": "DB_PORT", "USER": "DB_USER", "USERNAME": "DB_USER",
		"PASSWORD": "DB_PASSWORD", "PASS": "DB_PASSWORD", "NAME": "DB_NAME", "DB": "DB_NAME", "DATABASE": "DB_NAME",
	}
	parts := strings.Join(slices.Sorted(maps.Keys(placeholders)), "|")
	settings := map[string]string{}
	for _, m := range f.search(in, `(?:["']|env\.)((?:(?:[A-Z]+_)?(?:DB|DATABASE|POSTGRES)_|PG)(?:`+parts+`))\b|dj_database_url\.config\(|env\.db(?:_url)?\(\)`) {
		name := cmp.Or(m.text, "DATABASE_URL")
		part := strings.TrimPrefix(name[strings.LastIndexByte(name, '_')+1:], "PG")
		if !strings.HasPrefix(name, "MONGO") && !strings.HasPrefix(name, "REDIS") && !strings.HasPrefix(name, "MYSQL") {
			settings[name] = placeholders[part]
		}
	}
	for _, m := range f.search(in, `(?:pgx\w*\.(?:New|Connect|ParseConfig)\(|sql\w*\.Open\("(?:pgx|postgres)").*Getenv\("(\w+)"\)\)`) {
		settings[m.text] = "DATABASE_URL"
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		lines = append(lines, quote(name)+`: "${`+settings[name]+`}"`)
	}
	return lines
}
