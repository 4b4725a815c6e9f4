package evidence_test

import (
	"bytes"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/evidence"
)

func converted(files map[string][]byte, from, to string) map[string][]byte {
	files = maps.Clone(files)
	for name, content := range files {
		files[name] = bytes.ReplaceAll(bytes.ReplaceAll(content, []byte(from), []byte("\n")), []byte("\n"), []byte(to))
	}
	return files
}

func TestACopyFromAFileManagerOrGitLoadsAsTheOriginal(t *testing.T) {
	original := referenceFiles(t, "A-buggy")
	original["logs/o22.log"] = []byte("a service may\r\nend lines so\r\n")
	want, err := load(resealed(original))
	if err != nil {
		t.Fatal(err)
	}
	cluttered := maps.Clone(original)
	for _, name := range []string{".DS_Store", "stacks/.DS_Store", "._index.json", "Thumbs.db", "logs/Desktop.ini"} {
		cluttered[name] = []byte{0}
	}
	for name, files := range map[string]map[string][]byte{
		"clutter": cluttered, "CRLF": converted(original, "\r\n", "\r\n"), "LF": converted(original, "\r\n", "\n"),
	} {
		if got, err := load(files); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: another bundle, or %v", name, err)
		}
	}
}

func TestLineEndsThatCannotBeRestoredAreNamed(t *testing.T) {
	files := referenceFiles(t, "A-buggy")
	files["logs/o22.log"] = []byte("mixed\r\nends\n")
	_, err := load(converted(resealed(files), "\r\n", "\r\n"))
	if err == nil || !strings.Contains(err.Error(), "logs/o22.log does not match "+evidence.SumsFile) || !strings.Contains(err.Error(), "CRLF") {
		t.Error(err)
	}
}
