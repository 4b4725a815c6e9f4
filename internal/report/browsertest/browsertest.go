// Package browsertest drives real browsers for the tests of pages.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/diaglab/diaglab/internal/testneed"
)

// Tab is a tab of Chromium. Its methods end the test on any error.
type Tab struct {
	// Ctx is the tab's chromedp context.
	Ctx context.Context
	t   testing.TB
	// expected is part of an error that the console may show.
	expected atomic.Pointer[string]
}

// Open starts a browser that can reach loopback alone. The test fails if a page
// throws, or does something that its Content-Security-Policy forbids.
func Open(t testing.TB) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, giveUp := context.WithTimeout(context.Background(), 2*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		giveUp()
		watching.Wait()
	})
	tab := &Tab{Ctx: ctx, t: t}
	tab.Do()
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if part := tab.expected.Load(); part != nil && strings.Contains(message.Text, *part) {
				continue
			}
			if message.Type == chromedp.ConsoleError || message.IsException() {
				t.Errorf("the browser's console says: %s", message.Text)
			}
		}
	})
	return tab
}

// Expect lets the console show errors that have this text.
func (tab *Tab) Expect(part string) { tab.expected.Store(&part) }

// Another opens a second tab in the same browser.
func (tab *Tab) Another() *Tab {
	ctx, closeTab := chromedp.NewContext(tab.Ctx)
	tab.t.Cleanup(closeTab)
	return &Tab{Ctx: ctx, t: tab.t}
}

// find prefers Chrome: Ubuntu lets it start its sandbox, and on GitHub's runners forbids that to Chromium.
func find(t testing.TB) string {
	t.Helper()
	return testneed.Program(t, "google-chrome", "chromium", "chromium-browser", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
}

// Do runs some actions.
func (tab *Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	if err := chromedp.Do(tab.Ctx, actions...); err != nil {
		tab.t.Fatal(err)
	}
}

// Click clicks the first element that matches, with the mouse, once it is visible.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Eval(centre(selector))
	tab.Do(chromedp.Click(chromedp.CSS(selector)))
}

// centre is the script that scrolls an element clear of any bar at the window's edge.
func centre(selector string) string {
	return fmt.Sprintf(`document.querySelector(%q)?.scrollIntoView({block: "center"})`, selector)
}

// Follow clicks an element and waits for the page that this leads to.
func (tab *Tab) Follow(selector string) {
	tab.t.Helper()
	if _, err := chromedp.RunResponse(tab.Ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		tab.t.Fatal(err)
	}
}

// Until waits for a JavaScript expression to be true.
func (tab *Tab) Until(expression string) {
	tab.t.Helper()
	if _, err := chromedp.Run(tab.Ctx, chromedp.Poll[bool]("Boolean("+expression+")", chromedp.WithPollingInterval(10*time.Millisecond))); err != nil {
		tab.t.Fatalf("waiting for %s: %v", expression, err)
	}
}

// Eval gives the value of a JavaScript expression as a string.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	value, err := chromedp.Run(tab.Ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		tab.t.Fatalf("%s: %v", expression, err)
	}
	return value
}
