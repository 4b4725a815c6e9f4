package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report"
	"github.com/diaglab/diaglab/internal/report/browsertest"
	"github.com/diaglab/diaglab/internal/report/junit"
	"github.com/diaglab/diaglab/internal/report/text"
)

// search builds the bundle of a sweep or a race.
type search struct{ all evidence.Observations }

func replied(statuses ...int) (replies []evidence.Exchange) {
	for _, status := range statuses {
		replies = append(replies, evidence.Exchange{Role: evidence.RoleRequest, Method: "POST", Path: "/", Outcome: evidence.Replied, Status: status})
	}
	return replies
}

func point(text string, line int, writes ...string) evidence.Point {
	return evidence.Point{Text: text, Writes: writes, Durable: len(writes) > 0, Where: &stacks.Frame{Func: "main.serve", File: "shop/shop.go", Line: line}}
}

func (s *search) plan(request string, points []evidence.Point, once evidence.State) {
	s.all = append(s.all, &evidence.Observation{Step: evidence.StepClean, Plan: &evidence.Plan{Request: request, Reply: replied(200)[0], Points: points}})
	s.add(evidence.StepClean, evidence.Trial{Script: evidence.Script{Request: request, Fault: evidence.Clean}, Points: points, Replies: replied(200), State: once})
}

func (s *search) add(step evidence.Step, t evidence.Trial) {
	t.Copy, t.Fresh, t.Struck = 1, step == evidence.StepFresh, slices.ContainsFunc(t.Points, func(p evidence.Point) bool { return p.Struck })
	s.all = append(s.all, &evidence.Observation{Step: step, Trial: &t})
}

// fail adds a trial in which the nth point fails.
func (s *search) fail(step evidence.Step, request string, points []evidence.Point, n int, left evidence.State) {
	points = slices.Clone(points[:n])
	points[n-1].Struck = true
	s.add(step, evidence.Trial{Script: evidence.Script{Request: request, Fault: evidence.Fails, Point: n}, Points: points, Replies: replied(500), State: left})
}

func (s *search) subject(probe evidence.Probe) report.Subject {
	b := &evidence.Bundle{Index: evidence.Index{Probe: probe, Complete: true}, Observations: append(s.all, &evidence.Observation{Step: evidence.StepEnd, Log: &evidence.Log{}})}
	b.Number()
	return subject(b)
}

// halfAnOrder is a sweep with a partial write in its last request, after some sound ones of 20 points each.
func halfAnOrder(table string, sound int) report.Subject {
	s := &search{}
	for i := range sound {
		var points []evidence.Point
		for n := range 20 {
			points = append(points, point(fmt.Sprintf("select id, name, price, created_at from products_%d where id = $1 and deleted_at is null", n), n+1))
		}
		s.plan(fmt.Sprint("read-", i), points, nil)
		for n := range points {
			s.fail(evidence.StepTrial, fmt.Sprint("read-", i), points, n+1, nil)
		}
	}
	points := []evidence.Point{point("insert into orders", 10, "orders"), point("insert into "+table, 11, table), point("select 1", 12), point("select 2", 13)}
	once := evidence.State{{Table: "orders", Operation: evidence.Added}, {Table: table, Operation: evidence.Added}}
	s.plan("order", points, once)
	s.fail(evidence.StepTrial, "order", points, 1, nil)
	s.fail(evidence.StepTrial, "order", points, 3, once[:1])
	s.add(evidence.StepTrial, evidence.Trial{Script: evidence.Script{Request: "order", Fault: evidence.HangUp, Point: 4}, Replies: replied(200), State: once})
	s.fail(evidence.StepFresh, "order", points, 2, once[:1])
	return s.subject(evidence.Sweep)
}

// restocks is a race of one trial, which leaves a quantity with the given digest. One request leaves 111111, and two 222222.
func restocks(read, digest string) report.Subject {
	s := &search{}
	left := func(digest string, writes int) evidence.State {
		return evidence.State{{Table: "stock", Operation: evidence.Changed, Row: "abcdef0123", Columns: map[string]string{"qty": digest + "0000"}, Writes: writes}}
	}
	points := []evidence.Point{point(read, 62), point("update stock", 63, "stock")}
	s.plan("restock", points, left("111111", 1))
	script := evidence.Script{Request: "restock", Other: "restock", Fault: evidence.Serial}
	s.add(evidence.StepTrial, evidence.Trial{Script: script, Replies: replied(200, 200), State: left("222222", 2)})
	script.Fault, script.Point = evidence.Hold, 2
	order := []evidence.Point{points[0], points[0], points[1], points[1]}
	order[1].Second, order[2].Second, order[3].Struck = true, true, true
	s.add(evidence.StepFresh, evidence.Trial{Script: script, Points: order, Replies: replied(200, 201), State: left(digest, 2)})
	return s.subject(evidence.Race)
}

func checked(skipped []record.Skip, subjects ...report.Subject) string {
	c := &record.Check{Skipped: skipped}
	for _, s := range subjects {
		s.Run.Command = text.Command("diaglab", "check", "my shop.yaml")
		c.Probes = append(c.Probes, s.Run)
	}
	var terminal strings.Builder
	text.New(&terminal).Check(c)
	return terminal.String()
}

// saysOnce wants each pattern to match in one place, and in this order.
func saysOnce(t *testing.T, output string, patterns ...string) {
	t.Helper()
	last := 0
	for _, pattern := range patterns {
		found := regexp.MustCompile("(?m)"+pattern).FindAllStringIndex(output, -1)
		if len(found) != 1 || found[0][0] < last {
			t.Fatalf("%q matches at %v, and not once after %d, in\n%s", pattern, found, last, output)
		}
		last = found[0][0]
	}
}

func TestTheTerminalTellsATrialOnce(t *testing.T) {
	saysOnce(t, checked(nil, halfAnOrder(`"Order, lines"`, 0)),
		`partial-write in order`, `insert into orders +shop.go:10$`, `insert into "Order, lines" +shop.go:11\n +▲ this fails`,
		`500, leaving 1 row added to orders`, `A clean run`, `1 other trial`, `best effort`, `ignore: \["\\"Order, lines\\""\]$`,
		`diaglab check 'my shop.yaml' --trial order/fail/2$`, `Coverage +4 trials`)
}

func TestTheTerminalDrawsARaceInTwoLanes(t *testing.T) {
	for digest, verdict := range map[string]string{"111111": "lost-update in restock", "222222": "^race +healthy"} {
		saysOnce(t, checked(nil, restocks("select qty", digest)), verdict, `restock +│ restock again`,
			`select qty +shop.go:62 │$`, `│ select qty`, `│ update stock`, `update stock +shop.go:63 │\n +▲ held until now`, `→ 200 +│ → 201`, `Coverage`)
	}
	for _, read := range []string{strings.Repeat("数", 500), strings.Repeat("select \x1b[2J\n\t", 80)} {
		for line := range strings.Lines(checked(nil, restocks(read, "111111"))) {
			if left, _, drawn := strings.Cut(line, "│"); lipgloss.Width(line) > 110 || drawn && lipgloss.Width(left) != 56 || strings.Contains(line, "\x1b") {
				t.Errorf("out of line: %q", line)
			}
		}
	}
}

func TestALongRequestIsDrawnAroundItsFault(t *testing.T) {
	s, points := &search{}, []evidence.Point{point("insert into log", 1, "log")}
	for n := 2; n <= 50; n++ {
		points = append(points, point(fmt.Sprint("select ", n), n))
	}
	s.plan("report", points, nil)
	s.fail(evidence.StepFresh, "report", points, 40, nil)
	saysOnce(t, checked(nil, s.subject(evidence.Sweep)), `insert into log`, `… 30 points`, `select 32`, `select 40 .*\n +▲`)
}

func TestARequestThatFailsItsCleanRunIsNamedOnce(t *testing.T) {
	var subjects []report.Subject
	var skipped []record.Skip
	for _, probe := range []evidence.Probe{evidence.Sweep, evidence.Race} {
		s := &search{evidence.Observations{{Step: evidence.StepClean, Plan: &evidence.Plan{Request: "refund", Reply: replied(422)[0]}}}}
		subjects = append(subjects, s.subject(probe))
		skipped = append(skipped, record.Skip{Probe: probe, Step: "refund", Reason: "a clean run got 422 no such order, says " + string(probe)})
	}
	doubt := diagnosis.Diagnosis{Verdict: diagnosis.Inconclusive, Summary: "The request refund did not succeed."}
	subjects = append(subjects, report.Subject{Run: &record.Run{Probe: evidence.Repeat, Request: "refund", Diagnosis: doubt}})
	saysOnce(t, checked(skipped, subjects...), `refund \(POST /\)|did not succeed`, `As under sweep`, `refund: a clean run got 422 no such order`)
}

func TestJUnitNamesTheRequestAndTheTrial(t *testing.T) {
	run := halfAnOrder("lines", 0).Run
	run.Conclude(record.Failed)
	xml, err := junit.Render("check", []*record.Run{run}, nil, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	saysOnce(t, string(xml), `<failure message="partial-write in order \(trial order/fail/2\): When`)
}

func TestTrialsInABrowser(t *testing.T) {
	const markup = `</td></pre>"'><img src=x><script>document.title=1</script>`
	tab := browsertest.Open(t)

	// A cell says its status without colour, and leads to its trial, even a folded one.
	visit(t, tab, halfAnOrder("lines", 4))
	if cells := tab.Eval(`[...document.querySelectorAll(".grid:last-child td")].map(td => td.innerText.trim()).join("")`); cells != "✓–✗–✗––?" {
		t.Errorf("the cells are %s", cells)
	}
	tab.Click(`.grid a[title="read-1/fail/7"]`)
	tab.Until(showing("▲ this fails") + ` && ` + showing("read-1/fail/7"))
	tab.Do(chromedp.Focus(chromedp.CSS(".grid a.broken")), chromedp.KeyEvent(kb.Enter))
	tab.Until(showing("orders added"))

	// The second request's points stand to the right of the first's.
	visit(t, tab, restocks("select qty", "111111"))
	if lanes := tab.Eval(`[...document.querySelectorAll(".finding .lanes tbody small")].map(e => e.parentElement.cellIndex + e.innerText)`); lanes != "0shop.go:62,1shop.go:62,1shop.go:63,0shop.go:63" {
		t.Errorf("the lanes are %s", lanes)
	}

	tab.Do(chromedp.EmulateViewport(360, 740))
	visit(t, tab, halfAnOrder(markup, 0), restocks(markup+strings.Repeat("x", 300), "111111"))
	tab.Eval(`document.querySelectorAll("details").forEach(d => d.open = true)`)
	tab.Until(`document.documentElement.scrollWidth <= innerWidth && document.images.length === 0 && document.scripts.length === 1`)
	for _, part := range []string{".finding .drawing", ".finding .lanes", ".grid", ".observations"} {
		tab.Until(fmt.Sprintf(`document.querySelector(%q).innerText.includes(%q)`, part, markup))
	}
}

func TestABlindPageShowsALostUpdateAndNoVerdict(t *testing.T) {
	blind := func(digest string) string {
		page, err := report.NewTemplates().Render("observations", report.Blind(restocks("select qty", digest).Bundle))
		if err != nil {
			t.Fatal(err)
		}
		return string(page)
	}
	lost, sound := blind("111111"), blind("222222")
	saysOnce(t, lost, `written 2 times  qty=222222`, `held until now`, `written 2 times  qty=111111`, `Compare with <a[^>]*>o3</a> restock&#43;restock/serial`)
	if strings.ReplaceAll(lost, "111111", "222222") != strings.ReplaceAll(sound, "111111", "222222") {
		t.Error("the pages differ in more than a digest")
	}
}

func TestTwoThousandTrialsMakeAModestPageAndAShortStory(t *testing.T) {
	for sound, limit := range map[int]int{100: 2300 << 10, 200: 3400 << 10} {
		s := halfAnOrder("lines", sound)
		page := render(t, s)
		if cells := strings.Count(page, ` aria-label="kept"`); cells != 20*sound+1 || len(page) > limit {
			t.Errorf("the page has %d cells in %d KiB", cells, len(page)>>10)
		}
		ids := map[string]bool{}
		for _, id := range regexp.MustCompile(` id="([^"]+)"`).FindAllStringSubmatch(page, -1) {
			ids[id[1]] = true
		}
		for _, link := range regexp.MustCompile(`href="#([^"]+)"`).FindAllStringSubmatch(page, -1) {
			if !ids[link[1]] {
				t.Fatalf("%s leads nowhere", link[0])
			}
		}
		_, last, _ := strings.Cut(page, "<span>order/fail/3: ")
		if last, _, _ = strings.Cut(last, "</li>"); !strings.Contains(last, "orders added") {
			t.Errorf("a broken trial opens to %s", last)
		}
		var terminal strings.Builder
		if text.New(&terminal).Story(s.Bundle); strings.Count(terminal.String(), "\n") > 30 {
			t.Errorf("the story has %d lines", strings.Count(terminal.String(), "\n"))
		}
	}
}

func TestTwoSearchesAreComparedByRequestAndFault(t *testing.T) {
	changed := report.NewView(restocks("select qty", "111111"), restocks("select qty", "222222")).Comparison.Changed
	if len(changed) != 1 || fmt.Sprint([]string{changed[0].Name, changed[0].Left.Got, changed[0].Right.Got}) != "[restock 1 broken kept]" {
		t.Errorf("changed: %+v", changed)
	}
}
