package evidence_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/diaglab/diaglab/evidence"
)

func referenceFiles(t testing.TB, name string) map[string][]byte {
	t.Helper()
	b, err := evidence.Load(filepath.Join("reference", name))
	if err != nil {
		t.Fatal(err)
	}
	files, err := b.Files()
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func load(files map[string][]byte) (*evidence.Bundle, error) {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: content}
	}
	return evidence.LoadFS(fsys)
}

// resealed has checksums that match, as after a careful edit.
func resealed(files map[string][]byte) map[string][]byte {
	delete(files, evidence.SumsFile)
	files[evidence.SumsFile] = evidence.Sums(files)
	return files
}

func TestSaveWritesWhatWasLoaded(t *testing.T) {
	b, err := evidence.Load("reference/C-buggy")
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "copy")
	if err := b.Save(dir, evidence.Private); err != nil {
		t.Fatal(err)
	}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		if err != nil || entry.IsDir() {
			return err
		}
		got, _ := os.ReadFile(path)
		if want, _ := os.ReadFile("reference/C-buggy" + strings.TrimPrefix(path, dir)); !bytes.Equal(got, want) {
			t.Errorf("%s differs from the original", path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := b.Save(dir, evidence.Shared); err == nil {
		t.Error("a second Save overwrote the first")
	}
}

func TestAnyDamageIsRefusedByName(t *testing.T) {
	whole := referenceFiles(t, "A-buggy")
	names := slices.Sorted(maps.Keys(whole))
	rapid.Check(t, func(t *rapid.T) {
		files := maps.Clone(whole)
		name := rapid.SampledFrom(names).Draw(t, "file")
		at := rapid.IntRange(0, len(files[name])-1).Draw(t, "at")
		switch rapid.SampledFrom([]string{"change", "truncate", "append", "remove", "add"}).Draw(t, "damage") {
		case "change":
			files[name] = slices.Clone(files[name])
			files[name][at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		case "truncate":
			files[name] = files[name][:at]
		case "append":
			files[name] = append(slices.Clone(files[name]), '\n')
		case "remove":
			delete(files, name)
		case "add":
			name += ".bak"
			files[name] = nil
		}
		if _, err := load(files); err == nil || !strings.Contains(err.Error(), name) {
			t.Fatalf("the error does not name %s: %v", name, err)
		}
	})
}

func TestWellSealedNonsenseIsRefused(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{evidence.IndexFile, `{"format": 99, "probe": {"new": "shape"}}`, "index.json has format 99"},
		{evidence.IndexFile, `{}`, "index.json is not a bundle's index"},
		{evidence.ObservationsFile, `{"id":"o1"}`, "observations.jsonl line 1"},
		{evidence.ObservationsFile, `{"id":"o1","cpu":{},"rows":{}}`, "exactly one kind"},
		{evidence.ObservationsFile, `{"id":"o1","cpu":{}}` + "\n" + `{"id":"o1","cpu":{}}`, "line 2"},
		{evidence.ObservationsFile, `{"id":"o1","log":{"file":"../../secret"}}`, "../../secret is missing"},
		{evidence.ObservationsFile, `{"id":"o1","stacks":{"file":"index.json"}}`, "index.json"},
	} {
		files := referenceFiles(t, "B-fixed")
		files[c.file] = []byte(c.content)
		if _, err := load(resealed(files)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestLinksAndHugeFilesAreRefused(t *testing.T) {
	for want, plant := range map[string]func(string) error{
		"extra is not a regular file": func(path string) error { return os.Symlink(evidence.IndexFile, path) },
		"extra takes the bundle past": func(path string) error {
			if err := os.WriteFile(path, nil, 0o600); err != nil {
				return err
			}
			return os.Truncate(path, evidence.MaxBundleBytes+1)
		},
	} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("reference/B-fixed")); err != nil {
			t.Fatal(err)
		}
		if err := plant(filepath.Join(dir, "extra")); err != nil {
			t.Fatal(err)
		}
		if _, err := evidence.Load(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRootChecksumsCoverTheReferenceBundles(t *testing.T) {
	files := map[string][]byte{}
	for _, name := range []string{"A-buggy", "A-fixed", "B-buggy", "B-fixed", "C-buggy", "C-fixed"} {
		for file, content := range referenceFiles(t, name) {
			files["evidence/reference/"+name+"/"+file] = content
		}
	}
	got, err := os.ReadFile("../" + evidence.SumsFile)
	if diff := cmp.Diff(string(evidence.Sums(files)), string(got)); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestNoTypeHasAFieldForTheAnswer(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || seen[typ] {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			if slices.Contains([]string{"Profile", "Variant", "Cause", "Scenario"}, field.Name) {
				t.Errorf("%s has a field %s", typ, field.Name)
			}
			walk(field.Type)
		}
	}
	if walk(reflect.TypeFor[evidence.Bundle]()); len(seen) < 20 {
		t.Errorf("only %d types were seen", len(seen))
	}
}

func FuzzLoad(f *testing.F) {
	files := referenceFiles(f, "B-buggy")
	f.Add(files[evidence.IndexFile], files[evidence.ObservationsFile][:1500], files[evidence.SumsFile], []byte("goroutine 1 [running]:\nmain.main()\n\tmain.go:1\n"))
	f.Add([]byte(`{"format":1}`), []byte(`{"id":"o1","stacks":{"file":"raw"}}`), []byte(nil), []byte("goroutine profile: total 1\n"))
	f.Fuzz(func(t *testing.T, index, observations, sums, raw []byte) {
		files := map[string][]byte{evidence.IndexFile: index, evidence.ObservationsFile: observations, evidence.SumsFile: sums, "raw": raw}
		_, _ = load(files) // it must not panic on any checksums either
		b, err := load(resealed(files))
		if err != nil {
			return
		}
		for _, o := range b.Observations {
			if _, err := json.Marshal(o); err != nil || o.Describe() == "" && o.Event == nil {
				t.Errorf("%s cannot be written or described: %v", o.ID, err)
			}
		}
	})
}
