package report_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/diaglab/diaglab/internal/report/browsertest"
	"github.com/diaglab/diaglab/internal/testneed"
)

func TestTheWholeTimelineIsPrintedOnA4(t *testing.T) {
	tab := browsertest.Open(t)
	visit(t, tab, reference(t, "B-buggy"))
	tab.Eval(`document.querySelectorAll("main > :not(#timeline)").forEach(e => e.remove())`)
	labels := strings.Split(tab.Eval(`[...document.querySelectorAll(".track a text")].map(e => e.textContent).join("|")`), "|")
	printed, err := chromedp.Call(tab.Ctx, page.PrintToPDF, page.PrintToPDFParams{PaperWidth: 8.27, PaperHeight: 11.69})
	if err != nil {
		t.Fatal(err)
	}
	read := exec.Command(testneed.Program(t, "pdftotext"), "-raw", "-", "-")
	read.Stdin = bytes.NewReader(printed.Data)
	out, err := read.Output()
	if err != nil || len(labels) < 10 {
		t.Fatalf("%v, with the labels %q", err, labels)
	}
	unspaced := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for _, label := range labels {
		if !strings.Contains(unspaced(string(out)), unspaced(label)) {
			t.Errorf("the sheet lacks %q", label)
		}
	}
}
