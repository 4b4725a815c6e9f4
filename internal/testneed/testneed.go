// Package testneed finds what a test needs beyond Go and PostgreSQL. A test
// that lacks it is skipped, unless CI is set: there a skip would go unseen, so it fails.
package testneed

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Program returns the path of the first of these programs that is installed.
// Each is a name on PATH, or a path.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, strings.Join(names, " or "))
	return ""
}

// Packages returns the folder in which .ci/run installed the packages that some files of the folder
// source pin. The copy of the pins that it leaves there shows whether they are still current.
func Packages(t testing.TB, source string, pins ...string) string {
	t.Helper()
	const variable = "DIAGLAB_TEST_PACKAGES"
	var want []byte
	for _, name := range pins {
		pin, err := os.ReadFile(filepath.Join(source, name))
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, pin...)
	}
	name := filepath.Base(source)
	dir := filepath.Join(os.Getenv(variable), name)
	if got, err := os.ReadFile(filepath.Join(dir, "installed")); err != nil || !bytes.Equal(got, want) {
		Missing(t, "the pinned "+name+" under $"+variable)
	}
	return dir
}

// OldestPostgres puts the oldest supported server, which .ci/run installs and names, first on PATH.
func OldestPostgres(t testing.TB) {
	t.Helper()
	bin := os.Getenv("DIAGLAB_TEST_OLDEST_POSTGRES")
	if bin == "" {
		Missing(t, "PostgreSQL 13 (name its bin folder in DIAGLAB_TEST_OLDEST_POSTGRES)")
	}
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

// Missing ends a test that needs something which this machine lacks.
func Missing(t testing.TB, what string) {
	t.Helper()
	end := t.Skipf
	if os.Getenv("CI") != "" {
		end = t.Fatalf
	}
	end("this test needs %s, which is not installed; .ci/run installs it", what)
}
