// Package diaglab_test holds the rules on which package may know what.
package diaglab_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/diaglab/diaglab/"

func list(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %s: %v", args, err)
	}
	return strings.Fields(string(out))
}

func TestPackagesKnowOnlyWhatTheyShould(t *testing.T) {
	for pattern, allowed := range map[string][]string{
		"./evidence/...": {"evidence"},
		"./classify/...": {"classify", "evidence"},
		"./driver/...":   {"driver", "evidence", "internal/lazy", "internal/postgres", "internal/proc", "internal/scratch"},
	} {
		for _, dependency := range list(t, "-deps", pattern) {
			ours, ok := strings.CutPrefix(dependency, module)
			if ok && !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(ours+"/", prefix+"/") }) {
				t.Errorf("%s depends on %s", pattern, ours)
			}
		}
	}
}

func TestTheClassifierHasNoNetworkProcessOrClock(t *testing.T) {
	for _, imported := range list(t, "-f", `{{join .Imports "\n"}}`, "./classify/...") {
		if root, _, _ := strings.Cut(imported, "/"); slices.Contains([]string{"net", "os", "syscall", "time"}, root) {
			t.Errorf("the classifier imports %s", imported)
		}
	}
}

func TestTheLabDoesNotRender(t *testing.T) {
	for _, dependency := range list(t, "-deps", "./internal/lab/...") {
		if strings.HasPrefix(dependency, module+"internal/report") {
			t.Errorf("the lab depends on %s", dependency)
		}
	}
}

func TestReportsDoNotClassify(t *testing.T) {
	for _, imported := range list(t, "-f", `{{join .Imports "\n"}}`, "./internal/report/...") {
		if slices.Contains([]string{"classify", "classify/facts", "classify/promises", "internal/lab"}, strings.TrimPrefix(imported, module)) {
			t.Errorf("a report imports %s", imported)
		}
	}
}
