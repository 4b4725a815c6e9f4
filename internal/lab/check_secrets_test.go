package lab_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
)

func TestSecretsStayOutOfErrorsAndRuns(t *testing.T) {
	const secret = "abc_madeup0123456789abcdefghijklm"
	t.Setenv("HANDED_OUT", secret)
	describe := cornerFolder(t)
	// The padding puts the start of the last 4 KiB inside the secret.
	const prints = `printf '%s %04065d\n' "$HANDED_OUT" 0; exit 1`
	for name, change := range map[string]func(*target.Target){
		"the build":           func(t *target.Target) { t.Build = []string{"sh", "-c", prints} },
		"setup":               func(t *target.Target) { t.Setup = [][]string{{"sh", "-c", prints}} },
		"a command's words":   func(t *target.Target) { t.Setup = [][]string{{"false", "--password=madeup0123"}} },
		"the start":           func(t *target.Target) { t.Start[2] = prints },
		"a malformed request": func(t *target.Target) { t.Health.Path = "/health\x7f?sig=madeup0123" },
	} {
		t.Run(name, func(t *testing.T) {
			file, out := describe(t, `exec "$CORNER"`, "vars: {TOKEN: {env: HANDED_OUT}}"), t.TempDir()
			change(file.Target)
			_, err := shared.Check(t.Context(), file, lab.CheckOptions{Out: out})
			if err == nil || strings.Contains(err.Error()+textOfFolder(t, out), "madeup0123") {
				t.Errorf("the error is %.200v", err)
			}
		})
	}

	t.Run("a query string, in a private folder", func(t *testing.T) {
		file, out := describe(t, `echo GET /slow?sig=madeup0123; exec "$CORNER"`, "slow: GET /slow?sig=madeup0123&code=zq7&k=${KEY}"), t.TempDir()
		result, err := shared.Check(t.Context(), file, lab.CheckOptions{Out: out, Probes: []evidence.Probe{evidence.Starve}})
		if err != nil {
			t.Fatal(err)
		}
		if saved := textOfFolder(t, out); strings.Contains(saved, "madeup0123") || !strings.Contains(saved, "/slow?sig=[masked]&code=[masked]&k=${KEY}") {
			t.Error("the query string is not masked")
		}
		if err := filepath.Walk(result.Probes[0].Dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %s", path, info.Mode())
			}
			return err
		}); err != nil {
			t.Error(err)
		}
	})
}
