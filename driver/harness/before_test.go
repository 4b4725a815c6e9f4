package harness

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

// shopRoutes give credentials that hold for one process only.
func shopRoutes(mux *http.ServeMux) {
	token, sid := "t+"+rand.Text(), rand.Text()
	var orders, logins atomic.Int32
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("Cookie") != "" || logins.Add(1) > 1 && r.URL.Query().Has("once") {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: sid, Secure: true, Path: "/elsewhere"})
		http.SetCookie(w, &http.Cookie{Name: "old", Value: "x", MaxAge: -1})
		fmt.Fprintf(w, `{"a":{"b":[%q]},"user":1}`, token)
	})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", cmp.Or(r.URL.Query().Get("at"), "http://"+r.Host+"/show/7?v=1"))
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: sid})
		w.WriteHeader(http.StatusSeeOther)
		fmt.Fprintf(w, `{"count":%d,"id":9007199254740993,"price":1.50,"none":null}`, orders.Add(1))
	})
	mux.HandleFunc("/me", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token || r.Header.Get("Cookie") != "sid="+sid {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, orders.Load())
	})
	mux.HandleFunc("/show/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.RequestURI, " ", strings.Count(string(body), "%2B"))
	})
	mux.HandleFunc("/blab", func(w http.ResponseWriter, _ *http.Request) {
		log.Print("saw ", token, " and ", sid, " and 9007199254740993 in round 1 of 2")
		http.Error(w, strings.Repeat("x", 190)+"\n\x1b"+token, http.StatusTeapot)
	})
}

func post(path string, keep map[string]string) target.Before {
	return target.Before{Request: target.Request{Method: "POST", Path: path}, Keep: keep}
}

func shop(login string) *target.Target {
	t := testTarget()
	t.KeepBodies, t.Headers = false, map[string]string{"Authorization": "Bearer ${TOKEN}", "X-User": "${USER}"}
	t.Before = []target.Before{
		post(login, map[string]string{"TOKEN": "$.a.b[0]", "USER": "$.user"}),
		post("/orders", map[string]string{"ID": "$.id", "PRICE": "$.price", "WHERE": "header:location"}),
	}
	return t
}

// says gives the status and the start of the reply.
func says(in *Instance, request target.Request) string {
	p := in.Send(Request{Role: evidence.RoleRequest, Request: request})
	return fmt.Sprint(p.Await(patience).HTTP.Status, " ", p.Excerpt())
}

func wantSaid(t *testing.T, in *Instance, path, want string) {
	t.Helper()
	if got := says(in, get(path).Request); got != want {
		t.Errorf("GET %s: got %q, want %q (%v)", path, got, want, in.harness.Err())
	}
}

func TestKeptValuesAndCookiesAreSentLater(t *testing.T) {
	_, in := start(t, shop("/login"))
	if kept := in.session().kept; kept["ID"] != "9007199254740993" || kept["PRICE"] != "1.50" || kept["WHERE"] != "/show/7?v=1" {
		t.Errorf("it kept %v", kept)
	}
	wantSaid(t, in, "/me", "200 1")
	wantSaid(t, in, "${WHERE}", "200 ${WHERE} 0")
	wantSaid(t, in, "/show${WHERE}", "200 /show${WHERE} 0")
	wantSaid(t, in, "/show/${WHERE}?to=${WHERE}", "200 /show/%2Fshow%2F7%3Fv%3D1?to=%2Fshow%2F7%3Fv%3D1 0")
	form := target.Request{Method: "POST", Path: "/show/", Body: "t=${TOKEN}"}
	if got := says(in, form); got != "200 /show/ 1" {
		t.Errorf("the token in a form was not escaped: %s", got)
	}
}

func TestALaterInstanceOnlySignsIn(t *testing.T) {
	h, first := start(t, shop("/login"))
	second := h.Start()
	wantSaid(t, second, "/me", "200 0")
	wantSaid(t, second, "${WHERE}", "200 ${WHERE} 0")
	wantSaid(t, first, "/me", "200 1")

	third := h.Launch(Options{})
	third.ShareSignIn(first)
	wantSaid(t, third, "/me", "401 0")
	busy := make(chan string)
	go func() { busy <- says(third, get("/").Request) }()
	third.SignInAgain()
	<-busy
	wantSaid(t, third, "/me", "200 0")
	wantSaid(t, first, "/me", "200 1")
}

func TestASignInThatNowFailsLeavesTheOldCredentials(t *testing.T) {
	_, in := start(t, shop("/login?once"))
	had := in.session().kept
	if in.SignInAgain(); !maps.Equal(had, in.session().kept) {
		t.Errorf("%v became %v", had, in.session().kept)
	}
	wantSaid(t, in, "/me", "200 1")
}

func TestKeptValuesAreMaskedAndOnlyThoseInHeadersAreSecrets(t *testing.T) {
	h, in := start(t, shop("/login"))
	wantSaid(t, in, "/blab", "418 "+strings.Repeat("x", 190)+" [secret T")
	log := h.redactor.Log(readEnds(in.output))
	if want := "saw [secret TOKEN] and [secret sid] and ${ID} in round 1 of 2"; !strings.Contains(string(log.Text), want) {
		t.Errorf("the log lacks %q:\n%s", want, log.Text)
	}
	var names []string
	for _, secret := range log.Secrets {
		names = append(names, secret.Name)
	}
	if slices.Sort(names); !slices.Equal(names, []string{"TOKEN", "sid"}) {
		t.Errorf("the secrets are %v", names)
	}
}

func TestAStepThatGoesWrongIsNamedWithItsReply(t *testing.T) {
	for want, steps := range map[string][]target.Before{
		"step 2: POST /blab did not succeed (418)|its reply begins:\n    xxx":                         {post("/login", nil), post("/blab", nil)},
		"step 1: POST /drop did not succeed (connection dropped)":                                     {post("/drop", nil)},
		`POST /orders answered 303, but A cannot be kept, as it has no value at $["none"]|{"count":1`: {post("/orders", map[string]string{"A": "$.none"})},
		"it is not JSON":      {post("/peer", map[string]string{"A": "$.a"})},
		"no ETag header":      {post("/orders", map[string]string{"A": "header:ETag"})},
		"sets no cookie csrf": {post("/orders", map[string]string{"A": "cookie:csrf", "B": "cookie:sid"})},
		"${A} gives neither a path nor a URL of the service|only to the service that diaglab": {post("/orders?at=http://127.0.0.1:${ADMIN_PORT}/x", map[string]string{"A": "header:Location"}), post("${A}", nil)},
	} {
		described := testTarget()
		described.KeepBodies, described.Before = false, steps
		h := newHarness(t, described)
		h.Start()
		bundle, err := finish(h)
		for part := range strings.SplitSeq(want, "|") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("got %v, want an error with %q", err, part)
			}
		}
		if strings.Contains(bundle.Interruption, "its reply") {
			t.Errorf("the bundle has the reply: %s", bundle.Interruption)
		}
	}
}

func TestAValueIsKeptFromAPage(t *testing.T) {
	page := reply{to: &http.Request{Host: "shop", URL: &url.URL{Host: "shop"}}, body: []byte(`<!-- <input name=csrf value=old> --><META content="m&amp;m" name=token><input name=csrf><input type=hidden value='a+b=' name="csrf"/>`)}
	for source, want := range map[string]string{"input:csrf": "a+b=", "input:token": "m&m", "input:other": ""} {
		if got, err := page.find(source); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", source, got, err)
		}
	}
}
