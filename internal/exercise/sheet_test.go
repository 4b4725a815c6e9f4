package exercise

import (
	"slices"
	"testing"
)

func sheetsIn(t *testing.T, dir string) []*Sheet {
	t.Helper()
	sheets, _, err := LoadSheets([]string{dir})
	if err != nil {
		t.Fatal(err)
	}
	return sheets
}

func TestARenamedAnswerCountsAndOtherFilesAreListed(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/homework.json", sheet("A", "10:00", Healthy))
	write(t, dir+"/b.answer.json.txt", "\uFEFF"+sheet("B", "10:00", Healthy))
	write(t, dir+"/.DS_Store", "\x00")
	want := []string{write(t, dir+"/c.zip", "PK"), write(t, dir+"/settings.json", "{}")}
	if sheets, others, err := LoadSheets([]string{dir}); err != nil || len(sheets) != 2 || !slices.Equal(others, want) {
		t.Errorf("%d answers, passing over %q: %v", len(sheets), others, err)
	}

	whole := sheet("D", "10:00", Healthy)
	damaged := write(t, dir+"/d.json", whole[:len(whole)-3])
	_, _, err := LoadSheets([]string{dir})
	wantError(t, err, damaged)
}
