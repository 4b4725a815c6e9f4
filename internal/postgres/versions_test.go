package postgres

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/diaglab/diaglab/internal/testneed"
)

const oldestMajor = 13

// openOldest starts the oldest supported server, which .ci/run installs and names.
func openOldest(t *testing.T) *Server {
	t.Helper()
	bin := os.Getenv("DIAGLAB_TEST_OLDEST_POSTGRES")
	if bin == "" {
		testneed.Missing(t, "PostgreSQL 13 (name its bin folder in DIAGLAB_TEST_OLDEST_POSTGRES)")
	}
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	s := mustOpen(t, "")
	if major := majorVersion(s.admin); major != oldestMajor {
		t.Fatalf("PostgreSQL %d started, want the %d in %s", major, oldestMajor, bin)
	}
	return s
}

func TestOldestVersion(t *testing.T) {
	newerDumps := dumpsOfShop(t, mustOpen(t, ""))
	ownCache(t)
	check(t, openOldest(t).Close()) // the second start is from the cache
	wantDumpsApply(t, newerDumps, openOldest(t))
	t.Run("separate spaces", TestSpacesAreSeparate)
	t.Run("drop", TestDropEndsSessionsAndSparesOtherSpaces)
	t.Run("sweep", TestGivenServerKeepsAllButADeadRunsObjects)
}
