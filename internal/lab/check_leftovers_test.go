package lab_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
	"github.com/diaglab/diaglab/internal/proc"
	"github.com/diaglab/diaglab/internal/testneed"
)

// cornerFolder builds the corner service, and gives a way to describe it in a fresh folder.
// Its script starts it as "$CORNER".
func cornerFolder(t *testing.T) func(t *testing.T, script, keys string) *checkfile.File {
	binary := filepath.Join(t.TempDir(), "corner")
	goBuild(t, binary, "./testdata/services/corner")
	return func(t *testing.T, script, keys string) *checkfile.File {
		file, err := checkfile.Parse([]byte("start: [sh]\nhealth: GET /health\n"+keys), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		file.Target.Start, file.Target.Env = []string{"sh", "-c", script}, map[string]string{"CORNER": binary}
		return file
	}
}

func TestLeftovers(t *testing.T) {
	describe := cornerFolder(t)
	const keys = "slow: GET /slow\nremoved_on_exit: ['*.lock']\n"
	starveAndStop := lab.CheckOptions{Probes: []evidence.Probe{evidence.Starve, evidence.Stop}}

	for name, c := range map[string]struct{ script, want string }{
		"a lock that is written again":  {`echo $$ >app.lock; exec "$CORNER"`, string(rules.CleanupSkipped)},
		"a lock that is only held open": {`exec "$CORNER" 7>>app.lock`, string(rules.CleanupSkipped)},
		"a lock that is slow to go": {
			`set -C; : >app.lock || exit 1; "$CORNER" & trap 'kill $!; wait; sleep 0.8; rm app.lock; exit 0' TERM; wait`, string(diagnosis.Healthy),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := describe(t, c.script, keys)
			bystander := filepath.Join(file.Target.Dir, "yarn.lock")
			file.Target.Build = []string{"touch", bystander}
			result, err := shared.Check(t.Context(), file, starveAndStop)
			if err != nil {
				t.Fatal(err)
			}
			if stop := result.Probes[1]; stop.Diagnosis.Answer() != c.want || strings.Contains(reasonsOf(stop), "yarn.lock") {
				t.Errorf("want %s, got %s: %s", c.want, stop.Diagnosis.Answer(), reasonsOf(stop))
			}
			if _, err := os.Stat(bystander); err != nil {
				t.Error(err)
			}
		})
	}

	t.Run("a lock that blocks the next start is named and kept", func(t *testing.T) {
		t.Parallel()
		file := describe(t, `set -C; true >app.lock || exit 1; exec "$CORNER"`, keys)
		result, err := shared.Check(t.Context(), file, starveAndStop)
		if err == nil || !strings.Contains(err.Error(), "removed_on_exit matches ./app.lock") || result.Verdict != diagnosis.Inconclusive {
			t.Errorf("%s, %v", result.Verdict, err)
		}
		if _, err := os.Stat(filepath.Join(file.Target.Dir, "app.lock")); err != nil {
			t.Error(err)
		}
	})

	t.Run("daemons live for the service, and no longer", func(t *testing.T) {
		t.Parallel()
		if runtime.GOOS != "linux" {
			testneed.Missing(t, "Linux, for setsid and /proc")
		}
		detach := func(name string) string {
			return "env -i setsid -f /bin/sh -c 'echo $$ >" + name + "; exec /bin/sleep 60'; until [ -s " + name + " ]; do sleep 0.01; done"
		}
		file := describe(t, detach("start")+`; grep -q '^State:.[RSD]' /proc/$(cat build)/status && grep -q '^State:.[RSD]' /proc/$(cat setup)/status && exec "$CORNER"`, "")
		file.Target.Build, file.Target.Setup = []string{"sh", "-c", detach("build")}, [][]string{{"sh", "-c", detach("setup")}}
		if _, err := shared.Check(t.Context(), file, lab.CheckOptions{}); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"build", "setup", "start"} {
			pid, err := strconv.Atoi(strings.TrimSpace(textOfFile(t, filepath.Join(file.Target.Dir, name))))
			if err != nil || len(proc.Descendants(pid)) > 0 {
				t.Errorf("the daemon of %s is still there (%v)", name, err)
			}
		}
	})
}
