package checkfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEitherSpellingIsFoundButNotBoth(t *testing.T) {
	dir := t.TempDir()
	write := func(name string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(minimal), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("diaglab.yml")
	if _, err := Load(dir); err != nil {
		t.Error(err)
	}
	write("diaglab.yaml")
	if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "both") {
		t.Errorf("with both files: %v", err)
	}
	if _, err := Load(filepath.Join(dir, "diaglab.yml")); err != nil {
		t.Error(err)
	}
}
