package classify_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence"
)

// recording is one scenario's bundle, named as "A2-buggy".
type recording struct {
	name string
	*evidence.Bundle
}

// catalogue reads a format 1 bundle of each of the first 52 scenarios. They are never recorded again.
func catalogue(t testing.TB) []recording {
	t.Helper()
	archive, err := zip.OpenReader("testdata/format1-catalogue.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	names, _ := fs.Glob(archive, "*")
	var all []recording
	for _, name := range names {
		dir, _ := fs.Sub(archive, name)
		b, err := evidence.LoadFS(dir)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, recording{name, b})
	}
	return all
}

// outline is a diagnosis without its wording: each cause, its place, what it cites and what it rules out.
func outline(d diagnosis.Diagnosis) string {
	if d.Verdict != diagnosis.Fault {
		return string(d.Verdict)
	}
	var parts []string
	for _, f := range d.Findings {
		var cited, rivals []string
		for _, c := range f.Evidence {
			cited = append(cited, c.ID)
		}
		for _, r := range f.RuledOut {
			rivals = append(rivals, string(r.Cause))
		}
		slices.Sort(cited)
		parts = append(parts, fmt.Sprintf("%s at %v from %v not %v", f.Cause, f.Location, slices.Compact(cited), rivals))
	}
	return strings.Join(parts, "; ")
}

func TestTheCatalogueKeepsItsDiagnoses(t *testing.T) {
	var got strings.Builder
	for _, r := range catalogue(t) {
		fmt.Fprintf(&got, "%s: %s\n", r.name, outline(classify.Bundle(r.Bundle)))
	}
	want, err := os.ReadFile("testdata/format1-catalogue.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got.String(), "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestWithNoRulesNoBuggyTwinIsHealthy(t *testing.T) {
	for _, r := range catalogue(t) {
		want := diagnosis.Healthy
		if strings.HasSuffix(r.name, "-buggy") {
			want = diagnosis.Fault
		}
		d := classify.Diagnose(r.Bundle, nil)
		broken := slices.ContainsFunc(d.Promises, func(p diagnosis.Promise) bool { return p.Status == diagnosis.Broken && len(p.Evidence) > 0 })
		if d.Verdict != want || broken != (want == diagnosis.Fault) {
			t.Errorf("%s is %s: %+v", r.name, d.Verdict, d.Promises)
		}
	}
}

// A dump that a probe's finding cites is read again alone, and as a capture's.
func TestOneDumpHasOneCause(t *testing.T) {
	shown := 0
	for _, r := range catalogue(t) {
		for _, f := range classify.Bundle(r.Bundle).Findings {
			i := slices.IndexFunc(f.Evidence, func(c diagnosis.Citation) bool { return r.Observations.ByID(c.ID).Stacks != nil })
			if i < 0 {
				continue
			}
			shown++
			dump := r.Observations.ByID(f.Evidence[i].ID)
			alone := classify.Dumps([]facts.Source{facts.SourceOf(dump)})
			captured := classify.Capture(&evidence.Bundle{Index: evidence.Index{Probe: evidence.Capture, Complete: true}, Observations: evidence.Observations{dump}})
			for _, a := range []diagnosis.Analysis{alone, captured} {
				if len(a.Suspects) == 0 || a.Suspects[0].Cause != f.Cause {
					t.Errorf("%s: the probe finds %s, and its dump %s suggests %+v", r.name, f.Cause, dump.ID, a.Suspects)
				}
			}
		}
	}
	if shown < 10 {
		t.Errorf("only %d findings cite a dump", shown)
	}
}
