// Package testneed finds what a test needs beyond Go and PostgreSQL. A test
// that lacks it is skipped, unless CI is set: there a skip would go unseen, so it fails.
package testneed

import (
	"os"
	"os/exec"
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

// Missing ends a test that needs something which this machine lacks.
func Missing(t testing.TB, what string) {
	t.Helper()
	end := t.Skipf
	if os.Getenv("CI") != "" {
		end = t.Fatalf
	}
	end("this test needs %s, which is not installed; .ci/run installs it", what)
}
