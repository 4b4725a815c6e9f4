package report_test

import (
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/diaglab/diaglab/internal/report/browsertest"
)

func TestTheWholeTimelineIsPrintedOnA4(t *testing.T) {
	// This is the width of A4 in pixels, less margins of 1 cm.
	const sheet = 718
	tab := browsertest.Open(t)
	tab.Do(chromedp.EmulateViewport(sheet, 1000))
	if _, err := chromedp.Call(tab.Ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"}); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"A", "B", "C"} {
		visit(t, tab, reference(t, name+"-buggy"), reference(t, name+"-fixed"))
		tab.Until(`document.querySelector(".track .cited")`)
		if cut := tab.Eval(`[...document.querySelectorAll(".track a")].filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.getAttribute("href"))`); cut != "" {
			t.Errorf("%s: the sheet cuts off %s", name, cut)
		}
	}
}
