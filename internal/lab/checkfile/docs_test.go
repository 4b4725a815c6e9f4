package checkfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheFilesInTheManualLoad(t *testing.T) {
	paths, _ := filepath.Glob("../../../docs/field-trial/*/" + DefaultName)
	if len(paths) == 0 {
		t.Fatal("the field trial has no files")
	}
	for _, path := range paths {
		if _, err := Load(path); err != nil {
			t.Error(err)
		}
	}
	readme, err := os.ReadFile("../../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(readme), "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	expect(t, "the requests in the README", len(mustParse(t, text).Target.Requests), 2)
}
