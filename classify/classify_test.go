package classify_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/evidence"
)

// stored has a bundle of format 1 for each probe, in a folder named after its
// cause. They stand for what users have kept: never record them again.
func stored(t testing.TB) map[diagnosis.Cause]*evidence.Bundle {
	t.Helper()
	dirs, _ := filepath.Glob("testdata/format1/*")
	bundles := map[diagnosis.Cause]*evidence.Bundle{}
	for _, dir := range dirs {
		b, err := evidence.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		bundles[diagnosis.Cause(filepath.Base(dir))] = b
	}
	if len(bundles) != 6 {
		t.Fatalf("there are %d stored bundles", len(bundles))
	}
	return bundles
}

func TestBundlesOfFormat1OpenWholeAndKeepTheirDiagnosis(t *testing.T) {
	for cause, b := range stored(t) {
		if got := classify.Bundle(b).Causes(); !slices.Equal(got, []diagnosis.Cause{cause}) {
			t.Errorf("%s: got %v", cause, got)
		}
		// Written again, each observation has every field that it was stored with, in the step that format 2 has for it.
		files, err := b.Files()
		original, readErr := os.ReadFile(filepath.Join("testdata/format1", string(cause), evidence.ObservationsFile))
		migrated := strings.NewReplacer(`"step":"repeat","round":1`, `"step":"once"`, `"step":"repeat","round":2`, `"step":"repeat"`).Replace(string(original))
		if err != nil || readErr != nil || string(files[evidence.ObservationsFile]) != migrated || b.Format != evidence.Format {
			t.Errorf("%s does not come out as it went in: %v, %v", cause, err, readErr)
		}
	}
}

func TestReferenceBundles(t *testing.T) {
	for profile, cause := range map[string]diagnosis.Cause{"A": rules.BlockingOnExecutor, "B": rules.DuplicateWrite, "C": rules.LeaseNotReleased} {
		for variant, want := range map[string][]diagnosis.Cause{"buggy": {cause}, "fixed": {}} {
			b, err := evidence.Load("../evidence/reference/" + profile + "-" + variant)
			if err != nil {
				t.Fatal(err)
			}
			if d := classify.Bundle(b); !slices.Equal(d.Causes(), want) || d.Verdict == diagnosis.Inconclusive {
				t.Errorf("%s %s: %+v", profile, variant, d)
			}
			b.Complete = false
			if d := classify.Bundle(b); d.Verdict != diagnosis.Inconclusive {
				t.Errorf("%s %s, marked incomplete: %s", profile, variant, d.Verdict)
			}
		}
	}
}

func TestAnyPartOfABundleGetsAWellFormedDiagnosis(t *testing.T) {
	bundles := stored(t)
	causes := slices.Sorted(maps.Keys(bundles))
	rapid.Check(t, func(t *rapid.T) {
		whole := bundles[rapid.SampledFrom(causes).Draw(t, "bundle")]
		lost := rapid.IntRange(1, 60).Draw(t, "percent lost")
		part := &evidence.Bundle{Index: whole.Index}
		part.Observations = whole.Observations.Where(func(o *evidence.Observation) bool { return rapid.IntRange(0, 99).Draw(t, o.ID) >= lost })
		wellFormed(t, part)
	})
}

func wellFormed(t interface{ Fatalf(string, ...any) }, b *evidence.Bundle) {
	d := classify.Bundle(b)
	if (d.Verdict == diagnosis.Fault) != (len(d.Findings) > 0) || d.Verdict == diagnosis.Inconclusive && d.Next == "" {
		t.Fatalf("%+v", d)
	}
	for _, f := range d.Findings {
		if len(f.Evidence) == 0 || slices.ContainsFunc(f.Evidence, func(c diagnosis.Citation) bool { return b.Observations.ByID(c.ID) == nil }) {
			t.Fatalf("%s has no proof in the bundle: %+v", f.Cause, f.Evidence)
		}
	}
}

// FuzzBundle edits one line of a real bundle, and seals it again.
func FuzzBundle(f *testing.F) {
	bundles := stored(f)
	var all []map[string][]byte
	for i, cause := range slices.Sorted(maps.Keys(bundles)) {
		files, _ := bundles[cause].Files()
		all = append(all, files)
		for line, o := range bundles[cause].Observations {
			if text, _ := json.Marshal(o); line%5 == 0 {
				f.Add(uint8(i), uint8(line), string(text))
			}
		}
	}
	f.Fuzz(func(t *testing.T, bundle, line uint8, edited string) {
		files := maps.Clone(all[int(bundle)%len(all)])
		lines := strings.SplitAfter(string(files[evidence.ObservationsFile]), "\n")
		lines[int(line)%len(lines)] = edited + "\n"
		files[evidence.ObservationsFile] = []byte(strings.Join(lines, ""))
		delete(files, evidence.SumsFile)
		fsys := fstest.MapFS{evidence.SumsFile: {Data: evidence.Sums(files)}}
		for name, content := range files {
			fsys[name] = &fstest.MapFile{Data: content}
		}
		if b, err := evidence.LoadFS(fsys); err == nil {
			wellFormed(t, b)
		}
	})
}
