package repair_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/repair"
)

// shared is one lab, and so one PostgreSQL, for the whole test binary.
var shared *lab.Lab

func TestMain(m *testing.M) {
	shared, _ = lab.New("", nil) // only a URL can be wrong
	status := m.Run()
	if err := shared.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filesOf gives a twin's module, with each pair of texts in edits replaced.
func filesOf(t *testing.T, profile string, variant fault.Variant, edits ...string) map[string]string {
	t.Helper()
	entry, err := faults.Find(profile)
	must(t, err)
	files, err := repair.Files(faults.Scenario{Entry: entry, Variant: variant})
	must(t, err)
	for ; len(edits) > 0; edits = edits[2:] {
		found := false
		for name, text := range files {
			found = found || strings.Contains(text, edits[0])
			files[name] = strings.ReplaceAll(text, edits[0], edits[1])
		}
		if !found {
			t.Fatalf("the module of %s has no %q", profile, edits[0])
		}
	}
	return files
}

func written(t *testing.T, dir string, files map[string]string) repair.Module {
	t.Helper()
	must(t, repair.Write(dir, files))
	module, err := repair.Open(dir)
	must(t, err)
	return module
}

// linkTogether compiles each module as a package of its own, offline, and gives a program for
// each. They are all one file, since a link takes longer than the rest of a module's test.
func linkTogether(t *testing.T, modules []map[string]string) (programs []string) {
	t.Helper()
	root := t.TempDir()
	var imports, mains string
	for i, files := range modules {
		name := fmt.Sprint("m", i)
		code := map[string]string{"exported.go": "package shop\n\nvar Main = main\n"}
		for file, text := range files {
			if strings.HasSuffix(file, ".go") {
				code[file] = strings.Replace(text, "package main\n", "package shop\n", 1)
			}
		}
		must(t, repair.Write(filepath.Join(root, "all", name), code))
		imports += fmt.Sprintf("%s \"example.com/shop/%[1]s\"\n", name)
		mains += fmt.Sprintf("%q: %[1]s.Main,\n", name)
		programs = append(programs, filepath.Join(root, name))
		must(t, os.Symlink("program", programs[i]))
	}
	main := "package main\nimport (\n\"os\"\n\"path\"\n" + imports + ")\nfunc main() { map[string]func(){\n" + mains + "}[path.Base(os.Args[0])]() }\n"
	for name, text := range map[string]string{"main.go": main, "go.mod": modules[0]["go.mod"], "go.sum": modules[0]["go.sum"]} {
		must(t, os.WriteFile(filepath.Join(root, "all", name), []byte(text), 0o600))
	}
	// With no optimiser and no debugging tables, the modules compile in far less time.
	build := exec.Command("go", "build", "-buildvcs=false", "-gcflags=./...=-N -l -dwarf=false", "-ldflags=-s -w", "-o", "../program", ".")
	build.Dir, build.Env = filepath.Join(root, "all"), append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return programs
}
