package lab_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/testneed"
)

func TestCheckOnExpress(t *testing.T) {
	testneed.Program(t, "node")
	t.Setenv("NODE_PATH", filepath.Join(installedPackages(t, "frameworks/express", "package-lock.json"), "node_modules"))
	checkFramework(t, []planted{
		{"express", "blocks-the-loop", evidence.Starve, rules.BlockingOnExecutor, "", nil},
		{"express", "forgets-to-reply", evidence.Starve, inconclusive, "", func(t *target.Target) { t.Slow.Timeout = time.Second }},
		{"express", "remembers-key-before-commit", evidence.Retry, promises.AcknowledgedWriteLost, "", nil},
		{"express", "repeat-gets-500", evidence.Retry, promises.RetryRefused, "", nil},
		{"express", "repeats-under-overlap", evidence.Retry, rules.CheckThenInsert + ", " + rules.EffectBeforeDedup, "", nil},
		{"express", "repeats-under-overlap", evidence.Retry, rules.CheckThenInsert, "", withBalanceInRows},
		{"express", "inserts-unless-there", evidence.Retry, rules.CheckThenInsert, "", withNoUniqueKey},
		{"express", "debits-each-repeat", evidence.Retry, rules.DuplicateWrite, "", nil},
		{"express", "logs-attempts", evidence.Retry, inconclusive, "", nil},
		{"express", "logs-attempts", evidence.Retry, healthy, "", withBalanceInRows},
		{"express", "sound-advisory-lock", evidence.Retry, healthy, "", nil},
		{"express", "sound", evidence.Retry, healthy, "", func(t *target.Target) {
			t.Schema, t.Write.Table = t.Schema+"create view all_orders as table orders;", "all_orders"
		}},
		{"express", "sound-upsert", evidence.Retry, healthy, "", nil},
		{"express", "leaks-one-in-five", evidence.Cancel, rules.LeaseNotReleased, "", nil},
		{"express", "socket-keeps-file", evidence.Cancel, rules.LeaseNotReleased, "", overWebSocket},
		{"express", "sound-socket", evidence.Cancel, healthy, "", overWebSocket},
		{"express", "sound", evidence.Repeat, healthy, "", repeatingTheWrite},
		{"express", "keeps-a-client-in-twenty", evidence.Repeat, rules.LeaseNotReleased, "", repeatingTheWrite},
		{"express", "no-signal-handler", evidence.Stop, rules.AcceptedWorkLost, "", withGraceAlone},
		{"express", "sound", evidence.Stop, healthy, "", nil},
	})
}

func TestCheckOnFastAPI(t *testing.T) {
	useFastAPI(t)
	checkFramework(t, []planted{
		{"fastapi", "four-threads", evidence.Starve, promises.HealthStarved, "", nil},
		{"fastapi", "sound-lazy-import", evidence.Starve, healthy, "", nil},
		{"fastapi", "sound", evidence.Cancel, healthy, "", nil},
		{"fastapi", "connection-kept", evidence.Cancel, rules.ConnectionNotReturned, "", nil},
		{"fastapi", "sound-background-task", evidence.Repeat, healthy, "", repeatingTheWrite},
		{"fastapi", "keeps-a-file-in-twenty", evidence.Repeat, rules.LeaseNotReleased, "", repeatingTheWrite},
		{"fastapi", "detached-task", evidence.Stop, rules.AcceptedWorkLost, "", withNoStream},
		{"fastapi", "sound-background-task", evidence.Stop, healthy, "", withNoStream},
		{"fastapi", "sound", evidence.Rollout, healthy, "", nil},
	})
}

func useFastAPI(t *testing.T) {
	bin := filepath.Join(installedPackages(t, "frameworks/fastapi", "requirements.txt"), "bin")
	testneed.Program(t, filepath.Join(bin, "python3"))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func checkFramework(t *testing.T, cases []planted) {
	sideBySide(t, cases, testServices(copyOfFolder(t, "testdata/frameworks")).diagnose)
}

// installedPackages returns the folder with the packages for a folder of testdata.
func installedPackages(t *testing.T, source string, pins ...string) string {
	t.Helper()
	return testneed.Packages(t, filepath.Join("testdata", source), pins...)
}

func overWebSocket(t *target.Target) { t.Stream.WebSocket = true }

func repeatingTheWrite(t *target.Target) {
	t.Requests, t.Settle = []target.Named{{Name: "order", Request: t.Write.Request}}, 500*time.Millisecond
}

func withGraceAlone(t *target.Target) { t.Slow, t.Write, t.Stream = nil, nil, nil }

func withNoStream(t *target.Target) { t.Stream = nil }

func withNoUniqueKey(t *target.Target) { t.Schema = strings.Replace(t.Schema, " unique", "", 1) }

func withBalanceInRows(t *target.Target) {
	t.Write.Effect, t.Write.Rows = "", "select quantity, balance from orders, accounts where key = $1"
}
