package lab_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/testneed"
)

func TestCheckOnTomcat(t *testing.T) {
	services := testServices(t.TempDir())
	source := compileDepot(t, filepath.Join(string(services), "tomcat"))
	for _, c := range []struct {
		profile string
		probe   evidence.Probe
		load    int
		want    diagnosis.Cause
	}{
		{"A", evidence.Starve, 2, rules.BlockingOnExecutor},
		// The slow requests take all of Tomcat's threads, so health is on no stack.
		{"threads", evidence.Starve, 4, rules.BlockingOnExecutor},
		{"A4", evidence.Starve, 2, rules.LockHeldAcrossWait},
		{"A5", evidence.Starve, 2, rules.NestedPoolAcquire},
		{"A6", evidence.Starve, 2, rules.LockDeadlock},
		{"C2", evidence.Cancel, 2, rules.DisconnectNotNoticed},
	} {
		for bug, want := range map[string]diagnosis.Cause{c.profile: c.want, c.profile + "-fixed": healthy} {
			t.Run(bug, func(t *testing.T) {
				file := services.load(t, "tomcat", bug, nil)
				file.Target.Slow.Concurrency = c.load
				result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{c.probe}, Out: t.ArtifactDir()})
				if err != nil {
					t.Fatal(err)
				}
				run := result.Probes[0]
				if got := run.Diagnosis.Answer(); got != string(want) {
					t.Fatalf("got %s, want %s\n%s", got, want, reasonsOf(run))
				}
				for _, f := range run.Diagnosis.Findings {
					if f.Location == nil || f.Location.File != "Depot.java" {
						t.Fatalf("the finding points to %v", f.Location)
					}
					if _, marks, _ := strings.Cut(source[f.Location.Line-1], "// "); !slices.Contains(strings.Fields(marks), c.profile) {
						t.Errorf("the finding points to %v, which is not marked %s", f.Location, c.profile)
					}
				}
			})
		}
	}
}

// compileDepot builds the service in dir with the Spring shop's jars, and returns the lines of its source.
func compileDepot(t *testing.T, dir string) []string {
	if err := os.CopyFS(dir, os.DirFS("testdata/tomcat")); err != nil {
		t.Fatal(err)
	}
	path, jars := []string{dir}, filepath.Join(filepath.Dir(springEnvironment(t)["CLASSPATH"]), "dependency")
	for _, name := range []string{"tomcat-embed-core", "jakarta.annotation-api", "HikariCP", "slf4j-api", "postgresql"} {
		found, _ := filepath.Glob(filepath.Join(jars, name+"-*.jar"))
		path = append(path, found...)
	}
	t.Setenv("CLASSPATH", strings.Join(path, string(os.PathListSeparator)))
	file := filepath.Join(dir, "Depot.java")
	if out, err := exec.CommandContext(t.Context(), testneed.Program(t, "javac"), file).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(source), "\n")
}
