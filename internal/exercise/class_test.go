package exercise

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/proc/proctest"
	"github.com/diaglab/diaglab/internal/report/browsertest"
)

// handOut makes one case for a class, with two faults if it is hard.
// It returns the page's address, the key and an answer that earns full marks.
func handOut(t *testing.T, profile string, hard bool) (string, *Key, Answer) {
	pool, out := []faults.Entry{must(faults.Find(profile))(t)}, t.TempDir()
	picks := Draw(1, 1, pool)
	if hard {
		picks = slices.DeleteFunc(DrawHard(1, 20, pool), func(p Pick) bool { return p.Also == nil })[:1]
	}
	batch := must(NewBatch(t.Context(), testLab, 1, picks, noProgress))(t)
	dir := must(batch.Save(out, out+"/key.json"))(t)[0]
	r := recording{}
	r.Run = &record.Run{Diagnosis: classify.Bundle(batch.Cases[0].Bundle)}
	return "file://" + filepath.Join(dir, PageFile), must(LoadKey(out + "/key.json"))(t), Answer{batch.Key.Cases[0].Causes(), r.ownAnswer().Evidence}
}

func wantFullMarks(t *testing.T, key *Key, downloads, learner string) {
	t.Helper()
	var sheets []*Sheet
	proctest.Eventually(t, "the answer file", func() bool {
		sheets, _, _ = LoadSheets([]string{downloads})
		return len(sheets) > 0
	})
	if l := must(key.Grade(sheets))(t).Learners[0]; l.Name != learner || l.Average != 100 || sheets[0].Prediction != "sessions" {
		t.Errorf("%+v from %+v", l, sheets[0])
	}
}

func TestAHandedOutCaseSavesAnAnswerFileAndKeepsItsDraft(t *testing.T) {
	page, key, answer := handOut(t, "C6", true)
	tab, downloads := browsertest.Open(t), t.TempDir()
	must(chromedp.CallBrowser(tab.Ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}))(t)
	tab.Do(chromedp.Navigate(page))
	fillIn(tab, "sessions", answer)
	tab.Do(chromedp.SendKeys(chromedp.CSS("[name=learner]"), "=Learner/1\r"))
	wantFullMarks(t, key, downloads, "=Learner/1")
	wantText(t, tab, "#status", "Hand in "+key.Cases[0].ID)
	tab.Click("[name=evidence][value=o1]")
	wantText(t, tab, "#status", "has changed")

	const draft = `[...new FormData(document.forms[0])]`
	want, second := tab.Eval(draft), tab.Another()
	if second.Do(chromedp.Navigate(page)); second.Eval(draft) != want {
		t.Errorf("a new tab has %s, not %s", second.Eval(draft), want)
	}
	wantText(t, second, "#status", "has changed")
}

func TestAHandedOutCaseSavesAnAnswerFileInFirefox(t *testing.T) {
	page, key, answer := handOut(t, "B", false)
	downloads := t.TempDir()
	firefox := browsertest.OpenFirefox(t, downloads)
	firefox.Navigate(page)
	firefox.Type("#prediction", "sessions")
	firefox.Click("#begin")
	for _, value := range distinct(append(answer.Evidence, answer.Causes...)) {
		firefox.Click("input[value=" + value + "]")
	}
	firefox.Navigate(page)
	firefox.Type("[name=learner]", "Zoë")
	firefox.Click("#submit")
	wantFullMarks(t, key, downloads, "Zoë")
}

func TestNamesThatDifferOnlyInAccentsArePointedOut(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"Zoë", "Zofia", "zoe", "Łukasz", "Lukasz", "Mia"} {
		write(t, filepath.Join(dir, name+".answer.json"), sheet(name, "10:00", Healthy))
	}
	book := must(storedKey(t).Grade(sheetsIn(t, dir)))(t)
	if want := [][]string{{"Lukasz", "Łukasz"}, {"Zoë", "zoe"}}; len(book.Learners) != 6 || !cmp.Equal(book.Namesakes, want) {
		t.Errorf("%q among %+v", book.Namesakes, book.Learners)
	}
}
