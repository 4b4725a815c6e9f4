package repair_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/repair"
)

// squeezed leaves out what differs between a twin's source and a module that has the same code.
func squeezed(code string) string {
	return strings.NewReplacer("service.", "", "s.Life", "context.Background()", "f.Life", "context.Background()",
		"s.SQL", "", "s.paced", "", "(s, ", "", "(", "", ")", "", " ", "", "\t", "", "\n", "").Replace(code)
}

func bodyOf(listing fault.Listing) string {
	_, body, _ := strings.Cut(listing.Code, " {\n")
	return squeezed(body)
}

func TestNoModuleHoldsTheFixOrAWordOfTheLab(t *testing.T) {
	labWords := regexp.MustCompile(`(?i)\b(twins?|faults?|lessons?|buggy|lab|disguise\w*|rescue|herrings?|mislead|byhand|probe|trial)\b`)
	for _, e := range faults.All() {
		files := filesOf(t, e.Profile, fault.Buggy)
		all := strings.Join(slices.Concat(slices.Collect(maps.Keys(files)), slices.Collect(maps.Values(files))), "\n")
		if word := labWords.FindString(all); word != "" {
			t.Errorf("%s has the word %q", e.Profile, word)
		}
		lesson, err := e.Explain()
		must(t, err)
		telling := []string{string(e.Cause), e.Buggy.Name(), e.Fixed.Name()}
		for _, listing := range []fault.Listing{lesson.Buggy, lesson.Fixed} {
			comment, _, _ := strings.Cut(listing.Code, "\n")
			telling = append(telling, comment)
		}
		for _, name := range e.FixOnly {
			telling = append(telling, "."+name, "table "+name)
		}
		for _, text := range telling {
			if strings.Contains(all, text) {
				t.Errorf("%s has %q", e.Profile, text)
			}
		}
		// A body as short as "return nil" is in any program.
		if fix := bodyOf(lesson.Fixed); len(fix) > len("returnnil}") && strings.Contains(squeezed(all), "{"+fix) {
			t.Errorf("%s has the fixed twin's code", e.Profile)
		}
		if maps.Equal(files, filesOf(t, e.Profile, fault.Fixed)) {
			t.Errorf("%s is the same as its repair", e.Profile)
		}
	}
}

func TestALearnersFilesAreNeverOverwritten(t *testing.T) {
	dir := t.TempDir()
	own := filepath.Join(dir, "shop.go")
	must(t, os.WriteFile(own, []byte("mine"), 0o600))
	for _, out := range []string{dir, own} {
		if err := repair.Write(out, filesOf(t, "F", fault.Buggy)); err == nil {
			t.Errorf("%s was written to", out)
		}
	}
	entries, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(own); string(text) != "mine" || len(entries) != 1 {
		t.Errorf("the folder has %v, and the file %q", entries, text)
	}
}

func TestABadLabelIsExplained(t *testing.T) {
	for label, want := range map[string]string{
		`{"format": 2, "profile": "B"}`: "its format is 2", `{"format": 1, "profile": "Z"}`: "unknown profile", `[`: "exercise.json",
	} {
		dir := t.TempDir()
		must(t, repair.Write(dir, map[string]string{"exercise.json": label}))
		if _, err := repair.Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", label, err, want)
		}
	}
}
