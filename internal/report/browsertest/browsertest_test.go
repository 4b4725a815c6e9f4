package browsertest

import (
	"os"
	"path/filepath"
	"testing"
)

func TestChromeIsPreferredToChromium(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for _, name := range []string{"chromium", "google-chrome"} {
		want := filepath.Join(dir, name)
		if err := os.WriteFile(want, nil, 0o755); err != nil {
			t.Fatal(err)
		}
		if got := find(t); got != want {
			t.Errorf("found %s, want %s", got, want)
		}
	}
}
