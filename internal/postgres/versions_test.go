package postgres

import (
	"testing"

	"github.com/diaglab/diaglab/internal/testneed"
)

const oldestMajor = 13

// openOldest starts the oldest supported server, which .ci/run installs and names.
func openOldest(t *testing.T) *Server {
	t.Helper()
	testneed.OldestPostgres(t)
	s := mustOpen(t, "")
	if major := majorVersion(s.admin); major != oldestMajor {
		t.Fatalf("PostgreSQL %d started, want %d", major, oldestMajor)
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
