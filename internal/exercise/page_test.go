package exercise

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/report/browsertest"
)

func wantText(t *testing.T, tab *browsertest.Tab, selector string, parts ...string) {
	t.Helper()
	text := tab.Eval(fmt.Sprintf("document.querySelector(%q)?.innerText", selector))
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %.300q", selector, part, text)
		}
	}
}

func TestAnOpenCaseAndItsDebriefSurviveARestart(t *testing.T) {
	state, tab := State(t.TempDir()), browsertest.Open(t)
	game, end := gameIn(t, testLab, state, false)
	id, r := game.open(t)
	site := serve(t, game)
	tab.Do(chromedp.Navigate(site))
	wantText(t, tab, "#task", "Your task", "driver, a program", "twin: ")
	fillIn(tab, "before the restart", r.ownAnswer())
	end()

	game, end = gameIn(t, testLab, state, false)
	if again, _ := game.open(t); serve(t, game) != site || again != id {
		t.Fatalf("case %s at %s became %s, or moved", id, site, again)
	}
	tab.Follow("#submit")
	wantText(t, tab, "main", "Right", "before the restart", "What changed")
	end()

	// This lab can run nothing, so all that the debrief shows was stored.
	game, _ = gameIn(t, &scripted{}, state, false)
	tab.Do(chromedp.Navigate(serve(t, game) + "/map"))
	tab.Follow("#past a")
	wantText(t, tab, "main", "Right", "before the restart", "What changed")
}

func TestAHintCostsNoMoreThanItsButtonShowed(t *testing.T) {
	game, tab := newGame(t, testLab), browsertest.Open(t)
	id, _ := game.open(t)
	tab.Do(chromedp.Navigate(serve(t, game)))
	tab.Click("#begin")
	// Another tab buys the first hint, or this one did and the reply was lost.
	send(game, http.MethodPost, "http://"+address+"/hint", url.Values{"case": {id}, "stage": {"1"}})
	tab.Click("#hint")
	tab.Until(`document.querySelector("#hints li") && document.activeElement.id === "hint"`)

	tab.Eval(`(window.asked = 0, window.fetch = () => new Promise(() => asked++))`)
	held := input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13, AutoRepeat: new(true)}
	must(chromedp.Call(tab.Ctx, input.DispatchKeyEvent, held))(t)
	tab.Eval(`document.querySelector("#hint").dispatchEvent(new MouseEvent("click", {detail: 2}))`)
	if taken, asked := must(game.state.Progress())(t).hintsTaken(id), tab.Eval("asked"); taken != 1 || asked != "0" {
		t.Errorf("%d hints were paid for, and a held key or a double click asked for %s more", taken, asked)
	}
}

func TestAnAnswerWithNoTicksAsksFirst(t *testing.T) {
	game, tab := newGame(t, testLab), browsertest.Open(t)
	id, r := game.open(t)
	tab.Do(chromedp.Navigate(serve(t, game)))
	fillIn(tab, "none", Answer{Causes: Causes{r.Answer()}})
	tab.Click("#submit")
	tab.Click("#back")
	if must(game.state.Progress())(t).answered(id) {
		t.Fatal("it was graded all the same")
	}
	tab.Click("#submit")
	tab.Follow("#anyway")
	wantText(t, tab, "#score b", "40")
}

func TestTheButtonIsInViewAndTheCausesAreNear(t *testing.T) {
	game, tab := newGame(t, testLab), browsertest.Open(t)
	// Family C has a tall timeline and many choices.
	classPage, _, _ := handOut(t, "C5", false)
	for _, page := range []string{serve(t, game), classPage} {
		tab.Do(chromedp.Navigate(page))
		tab.Click("#begin")
		tab.Do(chromedp.KeyEvent("\t"))
		for tabs := 1; tab.Eval("document.activeElement.name") != "cause"; tabs++ {
			if tab.Do(chromedp.KeyEvent("\t")); tabs == 3 {
				t.Fatalf("%s: the causes are more than %d Tabs away", page, tabs)
			}
		}
		tab.Click("[name=evidence][value=o3]")
		for _, want := range []string{"cause", "evidence"} {
			if tab.Do(chromedp.KeyEvent("\x1b")); tab.Eval("document.activeElement.name") != want {
				t.Errorf("%s: Esc does not lead to the %s", page, want)
			}
		}
		for _, size := range [][2]int64{{1280, 800}, {1366, 650}, {390, 700}} {
			tab.Do(chromedp.EmulateViewport(size[0], size[1]))
			for _, part := range []string{"evidence", "observations", "answer"} {
				if tab.Eval(`(() => {
					document.getElementById("`+part+`").scrollIntoView();
					const button = document.getElementById("submit"), box = button.getBoundingClientRect();
					return document.elementFromPoint(box.right - 8, box.bottom - 2) === button;
				})()`) != "true" {
					t.Errorf("%s at %v: the button is hidden at #%s", page, size, part)
				}
			}
		}
	}
}

func TestAFailureIsAPageThatLeadsOn(t *testing.T) {
	reply := send(newGame(t, &scripted{}), http.MethodGet, "http://"+address+"/", nil)
	if page := reply.Body.String(); reply.Code != http.StatusInternalServerError || !strings.Contains(page, `id="failure">the lab broke`) {
		t.Errorf("a run that failed gives %d: %.200s", reply.Code, page)
	}

	game, tab := newGame(t, testLab), browsertest.Open(t)
	id, _ := game.open(t)
	if err := os.Remove(game.state.playedPath(id, ownRun) + "/evidence/observations.jsonl"); err != nil {
		t.Fatal(err)
	}
	tab.Expect("status of 500")
	tab.Do(chromedp.Navigate(serve(t, game)))
	wantText(t, tab, "main", "set aside", "observations.jsonl")
	tab.Follow(".primary")
	if next := tab.Eval(`document.querySelector("[name=case]").value`); next == id {
		t.Error("the damaged case came again")
	}
}

// solveFamily records a right answer for each of a family's faults.
func solveFamily(t *testing.T, state State, family *fault.Family) {
	for _, f := range family.Faults {
		s := Solution{ID: "solved " + f.Profile, Profile: f.Profile, Variant: string(fault.Buggy), Cause: string(f.Cause), Choices: []string{string(f.Cause)}, Live: true}
		if _, _, err := state.Answer(s, Answer{Causes: Causes{s.Cause}}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheMapShowsEachFaultAndOffersHardCases(t *testing.T) {
	state, tab := State(t.TempDir()), browsertest.Open(t)
	write(t, state.progressPath(), `{"format": 1, "attempts": [{"case": "ghjkmnpq-01", "profile": "C", "variant": "buggy", "right": false}]}`)
	solveFamily(t, state, faults.Families[1])
	if err := state.Repaired("B2"); err != nil {
		t.Fatal(err)
	}
	game, _ := gameIn(t, testLab, state, false)
	tab.Do(chromedp.EmulateViewport(390, 800), chromedp.Navigate(serve(t, game)+"/map"))
	for profile, status := range map[string]string{"A": "open", "B": "solved", "B2": "repaired", "C": "missed", "A6": "left"} {
		wantText(t, tab, "#fault-"+profile, status)
	}
	if text := tab.Eval("document.body.innerText"); strings.Contains(text, string(faults.Families[0].Faults[0].Cause)) {
		t.Error("the map names the cause of a fault that is yet to come")
	}
	tab.Until(`document.documentElement.scrollWidth <= innerWidth && document.querySelectorAll("[href^='/hard/']").length === 1`)
	if reply := send(game, http.MethodGet, "http://"+address+"/hard/A", nil); reply.Code != http.StatusBadRequest {
		t.Errorf("a hard case of a family that is not solved: %d", reply.Code)
	}

	tab.Follow("#family-B .button")
	c := must(game.next(faults.Families[1]))(t)
	fillIn(tab, "two", Answer{Causes{Healthy, c.Solution.Choices[0], c.Solution.Choices[1]}, []string{"o3"}})
	wantText(t, tab, ".summary", c.Solution.Choices[0]+" and "+c.Solution.Choices[1])
	tab.Follow("#submit")
	wantText(t, tab, "main", "A hard case of this family", c.Solution.Herring, "repair --profile "+c.Pick.Profile)
}

func TestAHardGameDealsHardCasesAndLeavesTheOpenOne(t *testing.T) {
	game, end := gameIn(t, testLab, State(t.TempDir()), false)
	plain, _ := game.open(t)
	end()
	game, _ = gameIn(t, testLab, game.state, true)
	id, r := game.open(t)
	if page := send(game, http.MethodGet, "http://"+address+"/map", nil).Body.String(); !r.Hard() || id == plain || !strings.Contains(page, "/case/"+plain) {
		t.Errorf("it dealt %s, %v, after %s", id, r.Pick, plain)
	}
}
