package report_test

import (
	"bytes"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
	"github.com/diaglab/diaglab/internal/report/browsertest"
	"github.com/diaglab/diaglab/internal/report/text"
)

func subject(b *evidence.Bundle) report.Subject {
	return report.Subject{Run: &record.Run{Probe: b.Probe, Diagnosis: classify.Bundle(b)}, Bundle: b}
}

func reference(t testing.TB, name string) report.Subject {
	t.Helper()
	b, err := evidence.Load("../../evidence/reference/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return subject(b)
}

func render(t testing.TB, subjects ...report.Subject) string {
	t.Helper()
	page, err := report.Page(subjects...)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func visit(t *testing.T, tab *browsertest.Tab, subjects ...report.Subject) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(render(t, subjects...)), 0o600); err != nil {
		t.Fatal(err)
	}
	tab.Do(chromedp.Navigate("file://" + path))
}

func dump(t testing.TB, text string) *evidence.Stacks {
	t.Helper()
	stacks, err := evidence.NewStacks([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return stacks
}

// showing is true once the link's target is on the screen with some text.
func showing(text string) string {
	return fmt.Sprintf(`(e => e && e === document.activeElement && e.innerText.includes(%q) &&
		e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().top < innerHeight)(document.querySelector(":target"))`, text)
}

func TestInABrowser(t *testing.T) {
	tab := browsertest.Open(t)

	// A citation leads to its place in a dump, even from under a filter.
	visit(t, tab, reference(t, "A-buggy"), reference(t, "A-fixed"))
	tab.Click(".filters [value=log]")
	tab.Click(`.proof a[href*="-L"]`)
	tab.Until(showing("time.Sleep ("))

	// The keyboard follows the twin's citation to the twin's observation.
	tab.Do(chromedp.Focus(chromedp.CSS(".healthy .proof a")), chromedp.KeyEvent(kb.Enter))
	tab.Until(showing("→ 200") + ` && location.hash.startsWith("#twin-")`)

	// A mark on the timeline is a link too.
	visit(t, tab, reference(t, "B-buggy"))
	tab.Click(".track .failure rect")
	tab.Until(showing("504"))

	tab.Do(chromedp.EmulateViewport(360, 740))
	for _, name := range []string{"A", "B", "C"} {
		visit(t, tab, reference(t, name+"-buggy"), reference(t, name+"-fixed"))
		tab.Eval(`document.querySelectorAll("details").forEach(d => d.open = true)`)
		tab.Until(`document.documentElement.scrollWidth <= innerWidth && performance.getEntriesByType("resource").length === 0`)
	}
}

func TestMarkupShowsAsText(t *testing.T) {
	const markup = `</title></pre></svg>"'><img src=x><script>document.title=1</script>`
	b := &evidence.Bundle{Index: evidence.Index{Probe: markup, Interruption: markup}, Observations: evidence.Observations{
		{Step: markup, End: 5, HTTP: &evidence.Exchange{Role: markup, Method: "GET", Path: "/url" + markup, Body: "body" + markup, Status: 200}},
		{Step: markup, Sessions: &evidence.Sessions{List: []evidence.Session{{State: markup, Query: "sql" + markup}}}},
		{Step: markup, Log: &evidence.Log{Text: []byte("log" + markup + "\n\xff\n")}},
		{Step: markup, Files: &evidence.Files{Names: []string{"file" + markup}}},
		{Step: markup, Stacks: dump(t, "goroutine 1 [select]:\nmain.main()\n\t/src/"+strings.ReplaceAll(markup, " ", "_")+".go:1 +0x1\n")},
	}}
	b.Number()
	b.Observations.Of(evidence.KindHTTP)[0].ID = markup
	s := subject(b)
	s.Run.Symptom = markup

	tab := browsertest.Open(t)
	visit(t, tab, s, s)
	tab.Eval(`document.querySelectorAll("details").forEach(d => d.open = true)`)
	text := tab.Eval("document.body.innerText")
	for _, source := range []string{"/url", "body", "sql", "log", "file"} {
		if !strings.Contains(text, source+markup) {
			t.Errorf("the markup after %q is not shown as it was", source)
		}
	}
	if made := tab.Eval(`document.images.length + " " + document.scripts.length`); made != "0 1" {
		t.Errorf("images and scripts: %s", made)
	}
}

// huge is snapshots of a large service, with a secret deep in a long log.
func huge(t testing.TB) report.Subject {
	b := &evidence.Bundle{Index: evidence.Index{Probe: evidence.NoProbe, Complete: true}}
	var text strings.Builder
	descriptors := &evidence.Descriptors{}
	for i := range 5000 {
		fmt.Fprintf(&text, "goroutine %d [select]:\nshop.work%d()\n\t/src/shop.go:%d +0x1\n\n", i+1, i%2000, i%2000+1)
		descriptors.List = append(descriptors.List, evidence.Descriptor{FD: i, Kind: evidence.SocketDescriptor, Name: fmt.Sprint("socket:", i)})
	}
	for round := 1; round <= 3; round++ {
		at := evidence.Millis(round * 5000)
		b.Observations = append(b.Observations,
			&evidence.Observation{Step: evidence.StepSnapshot, Round: round, At: at, End: at + 9, Stacks: dump(t, text.String())},
			&evidence.Observation{Step: evidence.StepSnapshot, Round: round, At: at + 9, End: at + 10, Descriptors: descriptors})
	}
	for i := range 5000 {
		b.Observations = append(b.Observations, &evidence.Observation{Step: evidence.StepArrive, At: evidence.Millis(20000 + i), End: evidence.Millis(20001 + i),
			HTTP: &evidence.Exchange{Role: evidence.RoleTraffic, Method: "GET", Path: "/", Outcome: evidence.Replied, Status: 200}})
	}
	b.Observations[4321].HTTP.Status = 502
	filler := bytes.Repeat([]byte("level=INFO msg=request method=GET path=/catalog\n"), 50_000)
	log := bytes.Join([][]byte{filler, []byte("token [secret TOKEN]\n"), filler, bytes.Repeat([]byte("x"), 1<<20)}, nil)
	b.Observations = append(b.Observations, &evidence.Observation{Step: evidence.StepEnd, At: 30000, End: 30000, Log: &evidence.Log{Text: log, Secrets: []evidence.Secret{{Name: "TOKEN", Line: 50_001}}}})
	b.Number()
	return subject(b)
}

func TestAHugeBundleMakesASmallPageThatKeepsWhatMatters(t *testing.T) {
	page := render(t, huge(t))
	if len(page) > 500<<10 {
		t.Errorf("the page has %d KiB", len(page)>>10)
	}
	for _, want := range []string{`id="o5007-L50001"`, "token [secret TOKEN]", `href="#o4322"`, `id="o4322"`, "1970 groups more", "for 4940 more"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestACaptureShowsItsSuspectAndWhatNeverMoved(t *testing.T) {
	busy := reference(t, "A-buggy").Bundle.Observations.In(evidence.StepSlow).Of(evidence.KindStacks).Last().Stacks.Text
	b := &evidence.Bundle{Index: evidence.Index{Probe: evidence.Capture, Complete: true}}
	for round := 1; round <= 2; round++ {
		b.Observations = append(b.Observations, &evidence.Observation{Step: evidence.StepSnapshot, Round: round, Stacks: dump(t, string(busy))})
	}
	b.Number()
	s := subject(b)
	s.Run.Suspects = classify.Capture(b).Suspects
	side, page := report.NewView(s).Sides[0], render(t, s)
	if len(side.Suspects) == 0 || len(side.KeyDump.Groups) != len(b.Observations[1].Stacks.Dump.Tasks) {
		t.Fatalf("the suspects are %+v, and the last dump shows %d groups", side.Suspects, len(side.KeyDump.Groups))
	}
	for _, c := range side.Suspects[0].Evidence {
		if !strings.Contains(page, `href="#`+side.Link(c)+`"`) || !strings.Contains(page, `id="`+side.Link(c)+`"`) {
			t.Errorf("%+v leads nowhere", c)
		}
	}
}

func TestEveryBeginningOfARunMakesAPage(t *testing.T) {
	whole := reference(t, "B-buggy")
	for n := range len(whole.Bundle.Observations) {
		b := &evidence.Bundle{Index: evidence.Index{Probe: evidence.Retry, Interruption: "the disk was full"}, Observations: whole.Bundle.Observations[:n]}
		if page := render(t, subject(b), whole); !strings.Contains(page, "Incomplete: the disk was full") || strings.Contains(page, "NaN") {
			t.Errorf("the first %d observations make a bad page", n)
		}
	}
}

func TestAnAcceptedFindingAndAFailedExpectationShow(t *testing.T) {
	s := reference(t, "B-buggy")
	s.Run.Accepted = map[string]string{string(rules.DuplicateWrite): "a nightly job merges them"}
	s.Run.Expectations = []record.Expectation{{Name: "rows", Want: "one", Got: "two"}}
	page := render(t, s)
	for _, want := range []string{"a nightly job merges them", "1 expectation failed", "expected one"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestThePageAndTheTerminalTellOneStory(t *testing.T) {
	for _, name := range []string{"A-buggy", "B-fixed", "C-buggy"} {
		s := reference(t, name)
		var terminal strings.Builder
		text.New(&terminal).Story(s.Bundle)
		_, page, _ := strings.Cut(render(t, s), `<div class="panel story">`)
		told, rest, _ := strings.Cut(page, "</section>")
		words := strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(told, " ")))
		if len(words) == 0 || !slices.Equal(words, strings.Fields(terminal.String())) {
			t.Errorf("%s: the page tells %s\nand the terminal%s", name, words, &terminal)
		}
		for _, line := range regexp.MustCompile(`(<time>[^<]*</time>) <a class="ref" href="#(\w+)"`).FindAllStringSubmatch(told, -1) {
			if !strings.Contains(rest, `id="`+line[2]+`"`) || !strings.Contains(rest, "<code>"+line[2]+"</code>"+line[1]) {
				t.Errorf("%s: %s is not listed at %s", name, line[2], line[1])
			}
		}
	}
}

func TestPromisesShowOnThePageAndInTheTerminal(t *testing.T) {
	for name, want := range map[string][]string{
		"A-fixed": {"Probe: starve GET /report", "<b>first</b>: It held.", "<b>second</b>: Nothing tried it."},
		"A-buggy": {">kept<", ">untested<", "The second window was missed."},
	} {
		s := reference(t, name)
		s.Run.Request, s.Run.Diagnosis.Unproved = "GET /report", "The second window was missed."
		s.Run.Diagnosis.Promises = []diagnosis.Promise{
			{Name: "first", Status: diagnosis.Kept, Summary: "It held."},
			{Name: "second", Status: diagnosis.Untested, Summary: "Nothing tried it."},
		}
		var terminal strings.Builder
		text.New(&terminal).Check(&record.Check{Probes: []*record.Run{s.Run}})
		if out := terminal.String(); !strings.HasPrefix(out, "starve GET /report ") || !strings.Contains(out, "kept: first; untested: second") {
			t.Errorf("%s: check prints\n%s", name, out)
		}
		page := render(t, s)
		for _, words := range want {
			if !strings.Contains(page, words) {
				t.Errorf("%s: the page lacks %q", name, words)
			}
		}
	}
}

func TestTwinsAreComparedFromTheirBundlesAlone(t *testing.T) {
	buggy := reference(t, "B-buggy")
	c := report.NewView(buggy, reference(t, "B-fixed")).Comparison
	inHold := func(all []report.Difference) (lines []string) {
		for _, d := range all {
			if d.Step == probe.Caption(evidence.StepHeld) && d.Left != nil && d.Right != nil {
				lines = append(lines, d.Name+": "+d.Left.Got+" | "+d.Right.Got)
			}
		}
		return lines
	}
	if changed, same := fmt.Sprint(inHold(c.Changed)), fmt.Sprint(inHold(c.Same)); !strings.Contains(changed, "rows for key 1: 0, 2 | 0, 1") || !strings.Contains(same, "504, 504 | 504, 504") {
		t.Errorf("changed: %s\nsame: %s", changed, same)
	}
	if changed := report.NewView(buggy, buggy).Comparison.Changed; len(changed) > 0 {
		t.Errorf("a run differs from itself in %+v", changed)
	}
}

func BenchmarkPage(b *testing.B) {
	subjects := map[string]report.Subject{"A": reference(b, "A-buggy"), "B": reference(b, "B-buggy"), "C": reference(b, "C-buggy"), "huge": huge(b), "trials": halfAnOrder("lines", 100)}
	for name, s := range subjects {
		b.Run(name, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(render(b, s))
			}
			b.ReportMetric(float64(size)/1024, "KiB")
		})
	}
}
