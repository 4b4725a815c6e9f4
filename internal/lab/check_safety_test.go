package lab_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
)

// ambient is in diaglab's own environment throughout TestCheck. Nothing listens at that socket folder.
var ambient = map[string]string{
	"DATABASE_URL": "postgres:///ambient-database?host=/nonexistent",
	"PGPASSWORD":   "ambient-password",
	"DEPLOY_NOTE":  "inherited-by-the-service",
}

// mistake is a service that cannot be checked as its file describes it.
type mistake struct {
	bug   string
	probe evidence.Probe
	says  string
}

func (m mistake) String() string { return strings.ReplaceAll(m.bug, "/", "") + "-" + string(m.probe) }

func (s testServices) explainsMistakes(t *testing.T) {
	sideBySide(t, []mistake{
		{"crash", evidence.Starve, "missing licence file"},
		{"never-listens", evidence.Starve, "did not listen"},
		{"503 /health", evidence.Starve, "GET /health did not succeed"},
		{"404 /health", evidence.Starve, "404 to GET /health"},
		{"404 /slow", evidence.Starve, "404 to GET /slow"},
		{"401 /slow", evidence.Stop, "401 to GET /slow"},
		{"401 /write", evidence.Retry, "401 to POST /write"},
		{"404 /write", evidence.Stop, "404 to POST /write"},
		{"401 /stream", evidence.Cancel, "401 to GET /stream"},
		{"404 /traffic", evidence.Rollout, "404 to GET /traffic"},
	}, func(t *testing.T, m mistake) {
		file := s.load(t, "awkward", m.bug, nil)
		if m.bug == "never-listens" || m.bug == "503 /health" {
			file.Target.StartTimeout = 2 * time.Second
		}
		expectMistake(t, file, m)
	})
}

func expectMistake(t *testing.T, file *checkfile.File, m mistake) {
	result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{m.probe}})
	if result.Verdict != diagnosis.Inconclusive {
		t.Errorf("the verdict is %s", result.Verdict)
	}
	if err == nil || !strings.Contains(err.Error(), m.says) || !strings.Contains(err.Error(), "awkward is starting") {
		t.Errorf("the error is %v, want %q and the end of the output", err, m.says)
	}
}

func (s testServices) followsNoRedirect(t *testing.T) {
	var reached atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer elsewhere.Close()
	sideBySide(t, []mistake{
		{"307 /write", evidence.Retry, "follows no redirect"},
		{"301 /stream", evidence.Cancel, "follows no redirect"},
		{"302 /debug", evidence.Starve, "pprof"},
		{"404 /debug", evidence.Cancel, "pprof"},
	}, func(t *testing.T, m mistake) {
		expectMistake(t, s.load(t, "awkward", m.bug, map[string]string{"ELSEWHERE": elsewhere.URL}), m)
	})
	file := s.load(t, "awkward", "302 /health", map[string]string{"ELSEWHERE": elsewhere.URL})
	if _, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{evidence.Starve}}); err != nil {
		t.Errorf("a redirect did not pass for health: %v", err)
	}
	if n := reached.Load(); n > 0 {
		t.Errorf("the other server got %d requests", n)
	}
}

func (s testServices) keepsBundlesPrivate(t *testing.T) {
	const token, key = "tok-5f1c0e9a7b3d4c21", "key-in-the-file"
	envFile, out := filepath.Join(t.TempDir(), "env"), t.TempDir()
	file := s.load(t, "awkward", "chatty", map[string]string{"API_KEY": key, "ENV_FILE": envFile})
	file.Target.Vars = []target.Var{{Name: "TOKEN", Value: token}}
	file.Target.Headers = map[string]string{"X-Session": "${TOKEN}"}
	file.Target.Slow.Path += "?auth=${TOKEN}"
	result, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{evidence.Starve, evidence.Cancel}, Out: out})
	if err != nil {
		t.Fatal(err)
	}
	if got := result.Probes[0].Diagnosis.Answer(); got != string(rules.SecretInLog) {
		t.Errorf("got %s, want %s", got, rules.SecretInLog)
	}

	host, _ := os.Hostname()
	me, _ := user.Current()
	checkout, _ := filepath.Abs("../..")
	password := regexp.MustCompile(`(?m)^DB=\w+://\w+:(.+)@`).FindStringSubmatch(textOfFile(t, envFile))[1]
	_, library, _, _ := runtime.Caller(1)
	saved := textOfFolder(t, out)
	if !strings.Contains(saved, "main.main") || !strings.Contains(saved, "awkward is starting") {
		t.Fatal("the saved runs lack the stacks or the log")
	}
	for _, private := range []string{
		token, key, password, "cookie-from-the-service", "body-from-the-service", ambient["DEPLOY_NOTE"], me.Username + "@", "@" + host,
		me.HomeDir + "/", me.HomeDir + ",", checkout, string(s), out, library, os.TempDir() + "/",
	} {
		if at := strings.Index(saved, private); at >= 0 {
			t.Errorf("the saved runs have %q: %q", private, saved[max(0, at-60):min(len(saved), at+60)])
		}
	}
}

func (s testServices) passesNoAmbientDatabase(t *testing.T) {
	for _, database := range []target.Database{target.NoDatabase, target.OwnDatabase} {
		dir := t.TempDir()
		dump := func(name string) []string {
			return []string{"sh", "-c", `env >"$0"; echo done`, filepath.Join(dir, name)}
		}
		file := s.load(t, "awkward", "", map[string]string{"ENV_FILE": filepath.Join(dir, "start"), "DB": ""})
		file.Target.Database, file.Target.Build, file.Target.Setup = database, dump("build"), [][]string{dump("setup")}
		file.Target.Vars = []target.Var{{Name: "TOKEN", Command: dump("vars")}}
		if _, err := shared.Check(t.Context(), file, lab.CheckOptions{Probes: []evidence.Probe{evidence.Cancel}}); err != nil {
			t.Fatal(err)
		}
		for _, child := range []string{"build", "setup", "start", "vars"} {
			env := textOfFile(t, filepath.Join(dir, child))
			for name, value := range ambient {
				if got, want := strings.Contains(env, value), name == "DEPLOY_NOTE"; got != want {
					t.Errorf("%s reaches the %s command: %t, want %t", name, child, got, want)
				}
			}
		}
	}
}

func textOfFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func textOfFolder(t *testing.T, dir string) string {
	var all strings.Builder
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all.WriteString(textOfFile(t, path))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return all.String()
}
