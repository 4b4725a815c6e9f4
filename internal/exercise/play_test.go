package exercise

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/browsertest"
)

func newGame(t *testing.T, runner Runner) *Game {
	game, _ := gameIn(t, runner, State(t.TempDir()), false)
	return game
}

// gameIn starts a game, which ends with the test unless end is called first.
func gameIn(t *testing.T, runner Runner, state State, hard bool) (game *Game, end func()) {
	ctx, stop := context.WithCancel(context.Background())
	game = must(NewGame(ctx, runner, state, 1, hard))(t)
	end = func() {
		stop()
		game.Wait()
	}
	t.Cleanup(end)
	return game, end
}

// serve gives the game's address. The server ends with the game.
func serve(t *testing.T, game *Game) string {
	listener := must(game.state.Listen(0))(t)
	game.running.Go(func() { _ = game.Serve(listener) })
	return "http://" + listener.Addr().String()
}

// open peeks at the case on the table, and deals one if there is none.
func (g *Game) open(t *testing.T) (string, *recording) {
	c := must(g.next(nil))(t)
	return c.Solution.ID, &recording{Pick: c.Pick, Subject: must(g.state.run(c.Solution.ID, ownRun))(t)}
}

func fillIn(tab *browsertest.Tab, prediction string, a Answer) {
	tab.Do(chromedp.SendKeys(chromedp.CSS("#prediction"), prediction))
	tab.Click("#begin")
	for _, id := range distinct(a.Evidence) {
		tab.Click(fmt.Sprintf("[name=evidence][value=%s]", id))
	}
	for _, cause := range a.Causes {
		tab.Click(fmt.Sprintf("[name=cause][value=%s]", cause))
	}
}

func TestPlayingACaseThroughInABrowser(t *testing.T) {
	game := newGame(t, testLab)
	id, r := game.open(t)
	tab := browsertest.Open(t)
	tab.Do(chromedp.EmulateViewport(390, 800), chromedp.Navigate(serve(t, game)))
	if tab.Eval(`document.querySelector("#timeline").checkVisibility()`) != "false" {
		t.Error("the evidence shows before the prediction")
	}
	const prediction = "<b>a leak</b>"
	fillIn(tab, prediction, r.ownAnswer())
	tab.Click("#hint")
	tab.Until(`document.querySelector("#hints li")`)

	tab.Do(chromedp.Reload())
	tab.Until(fmt.Sprintf(`document.querySelectorAll("#cited a").length === %d && document.querySelector("#hints li")`, len(distinct(r.ownAnswer().Evidence))))
	const fits = `document.documentElement.scrollWidth <= innerWidth`
	tab.Until(fits)
	tab.Follow("#submit")
	tab.Until(fits)
	debrief := tab.Eval("document.body.innerText")
	lesson := must(r.Explain())(t)
	for _, want := range []string{"Right", prediction, lesson.Decides, lesson.Fixed.File, r.Other().String(), "What changed", "exercise repair --profile " + r.Profile} {
		if !strings.Contains(debrief, want) {
			t.Errorf("the debrief lacks %q", want)
		}
	}
	if score := tab.Eval(`document.querySelector("#score b").textContent`); score != "95" {
		t.Errorf("a full proof after one hint scores %s", score)
	}

	tab.Click("#ticks .ref")
	tab.Until(`document.querySelector(".observations li:target")`)

	tab.Follow(".outcome .primary")
	if next, header := tab.Eval(`document.querySelector("[name=case]").value`), tab.Eval(`document.querySelector("header").innerText`); next == id || !strings.Contains(header, "1 case answered") {
		t.Errorf("after case %s comes %s, under %q", id, next, header)
	}
}

const address = "127.0.0.1:8000"

func send(game *Game, method, target string, form url.Values, header ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, target, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	reply := httptest.NewRecorder()
	game.handler(address).ServeHTTP(reply, request)
	return reply
}

func TestThePageAnswersOnlyItself(t *testing.T) {
	game := newGame(t, recorded(t))
	id, _ := game.open(t)
	for _, c := range []struct {
		host, header, value string
		want                int
	}{
		{"other.example:8000", "Origin", "http://other.example:8000", http.StatusForbidden},
		{"127.0.0.1.other.example", "Accept", "*/*", http.StatusForbidden},
		{address, "Origin", "http://other.example", http.StatusForbidden},
		{address, "Origin", "http://127.0.0.1:8001", http.StatusForbidden},
		{address, "Origin", "null", http.StatusForbidden},
		{address, "Sec-Fetch-Site", "cross-site", http.StatusForbidden},
		{address, "Sec-Fetch-Site", "same-site", http.StatusForbidden},
		{"localhost:8000", "Origin", "http://localhost:8000", http.StatusOK},
	} {
		page := send(game, http.MethodGet, "http://"+c.host+"/case/"+id, nil, c.header, c.value)
		hint := send(game, http.MethodPost, "http://"+c.host+"/hint", url.Values{"case": {id}, "stage": {"3"}}, c.header, c.value)
		if page.Code != c.want || hint.Code != c.want {
			t.Errorf("%+v: %d and %d", c, page.Code, hint.Code)
		}
	}
	if taken := must(game.state.Progress())(t).hintsTaken(id); taken != 1 {
		t.Errorf("%d hints were paid for", taken)
	}
}

func TestACaseIsAnsweredOnceAndOnlyByItsOwnForm(t *testing.T) {
	game := newGame(t, recorded(t))
	id, r := game.open(t)
	for _, step := range []struct {
		path, id, cause string
		status, answers int
	}{
		{"/answer", "another", r.Answer(), http.StatusNotFound, 0},
		{"/hint", id, "", http.StatusBadRequest, 0},
		{"/answer", id, "mistyped", http.StatusBadRequest, 0},
		{"/answer", id, r.Answer(), http.StatusSeeOther, 1},
		{"/answer", id, Healthy, http.StatusSeeOther, 1},
	} {
		reply := send(game, http.MethodPost, "http://"+address+step.path, url.Values{"case": {step.id}, "cause": {step.cause}})
		if reply.Code != step.status || len(must(game.state.Progress())(t).Attempts) != step.answers {
			t.Fatalf("%+v: status %d", step, reply.Code)
		}
	}
	if !must(game.state.played(id))(t).Grade.Right {
		t.Error("the second answer replaced the first")
	}
}

func TestThePracticePageGivesNothingAway(t *testing.T) {
	game := newGame(t, recorded(t))
	id, r := game.open(t)
	r.seed = recorded(t)[r.String()].seed
	page := send(game, http.MethodGet, "http://"+address+"/case/"+id, nil).Body.String()
	if found := giveaways(r, codeInPage.ReplaceAllString(choicesInPage.ReplaceAllString(page, ""), "")); len(found) > 0 || !strings.Contains(page, `id="o1"`) {
		t.Errorf("it has %q, or no evidence", found)
	}
}

func TestADebriefDoesWithoutATwinThatCouldNotRun(t *testing.T) {
	game := newGame(t, &scripted{recorded(t), []record.Status{record.Passed}})
	id, r := game.open(t)
	send(game, http.MethodPost, "http://"+address+"/answer", url.Values{"case": {id}, "cause": {r.Answer()}})
	if page := send(game, http.MethodGet, "http://"+address+"/case/"+id, nil); page.Code != http.StatusOK || !strings.Contains(page.Body.String(), "the lab broke") {
		t.Errorf("status %d", page.Code)
	}
}
