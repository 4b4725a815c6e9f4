package exercise

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/diaglab/diaglab/faults/fault"
)

const maxFormBytes = 64 << 10

// Listen listens on a port of 127.0.0.1. For port 0 it takes the last one again if that
// is free, so that a tab that was left open, and the draft in it, work after a restart.
func (s State) Listen(port uint16) (listener net.Listener, err error) {
	on := func(port uint16) (net.Listener, error) { return net.Listen("tcp4", fmt.Sprint("127.0.0.1:", port)) }
	err = s.update(func(p *Progress) (err error) {
		if listener, err = on(cmp.Or(port, p.Port)); err != nil && port == 0 {
			listener, err = on(0)
		}
		if err != nil {
			return fmt.Errorf("--port: %w", err)
		}
		p.Port = listener.Addr().(*net.TCPAddr).AddrPort().Port()
		return nil
	})
	if err != nil && listener != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, err
}

// Serve serves the game on a loopback listener until the game's context ends.
func (g *Game) Serve(listener net.Listener) error {
	server := &http.Server{Handler: g.handler(listener.Addr().String()), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(g.ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (g *Game) handler(address string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", route(g.openNext))
	mux.Handle("GET /hard/{family}", route(g.openNext))
	mux.Handle("GET /case/{id}", route(g.showCase))
	mux.Handle("GET /map", route(g.showMap))
	mux.Handle("POST /hint", route(g.takeHint))
	mux.Handle("POST /answer", route(g.takeAnswer))
	mux.Handle("/", route(func(http.ResponseWriter, *http.Request) error { return errNoSuchPage }))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", templates().Policy()+"; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		if !ownRequest(r, address) {
			http.Error(w, "This page answers only itself. Type http://"+address+"/ into the address bar.", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// ownRequest turns away another site's requests, and those for a name that was
// pointed at loopback. Any port will do, since a tunnel may change it.
func ownRequest(r *http.Request, address string) bool {
	own, _, _ := net.SplitHostPort(address)
	host, _, _ := strings.Cut(strings.ToLower(r.Host), ":")
	return (host == own || host == "localhost") &&
		slices.Contains([]string{"", "http://" + r.Host}, r.Header.Get("Origin")) &&
		slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
}

var errNoSuchPage = errors.New("there is no such page")

// badRequest is an error in what was sent.
type badRequest struct{ error }

// route is a handler whose error is shown as a page.
type route func(http.ResponseWriter, *http.Request) error

func (handle route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	err := r.ParseForm()
	if err != nil {
		err = badRequest{err}
	} else if err = handle(w, r); err == nil {
		return
	}
	status, failure := http.StatusInternalServerError, failurePage{"The lab could not do that", err}
	if _, bad := errors.AsType[badRequest](err); bad {
		status, failure.Title = http.StatusBadRequest, "That could not be accepted"
	} else if errors.Is(err, errNoSuchCase) || errors.Is(err, errNoSuchPage) {
		status, failure.Title = http.StatusNotFound, "Not found"
	}
	page, unrendered := failure.render()
	// The page's script shows the text itself.
	if unrendered != nil || r.Header.Get("Accept") == "application/json" {
		http.Error(w, err.Error(), status)
		return
	}
	writePage(w, status, page)
}

func writePage(w http.ResponseWriter, status int, page []byte) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(page)
}

func goToCase(w http.ResponseWriter, r *http.Request, id string) {
	http.Redirect(w, r, "/case/"+id, http.StatusSeeOther)
}

func (g *Game) openNext(w http.ResponseWriter, r *http.Request) error {
	var family *fault.Family
	if letter := r.PathValue("family"); letter != "" {
		pool, err := Pool([]string{letter}, nil)
		if err != nil {
			return badRequest{err}
		}
		family = pool[0].Family
	}
	c, err := g.next(family)
	if err == nil {
		goToCase(w, r, c.Solution.ID)
	}
	return err
}

func (g *Game) showCase(w http.ResponseWriter, r *http.Request) error {
	page, err := g.page(r.PathValue("id"))
	if err == nil {
		writePage(w, http.StatusOK, page)
	}
	return err
}

func (g *Game) showMap(w http.ResponseWriter, _ *http.Request) error {
	progress, err := g.state.Progress()
	if err != nil {
		return err
	}
	page, err := g.newMap(progress).render()
	if err == nil {
		writePage(w, http.StatusOK, page)
	}
	return err
}

// takeHint is told which stage the button offered, so a request that comes twice is paid for once.
func (g *Game) takeHint(w http.ResponseWriter, r *http.Request) error {
	c, err := g.state.played(r.PostForm.Get("case"))
	if err != nil {
		return err
	}
	if c.Grade != nil {
		goToCase(w, r, c.Solution.ID)
		return nil
	}
	stage, err := strconv.Atoi(r.PostForm.Get("stage"))
	if err != nil {
		return badRequest{errors.New("the request names no stage of hint: reload the page")}
	}
	help, err := g.state.hintUpTo(c.Solution, stage)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(help)
	return nil
}

func (g *Game) takeAnswer(w http.ResponseWriter, r *http.Request) error {
	form := r.PostForm
	err := g.answer(form.Get("case"), Answer{Causes: form["cause"], Evidence: form["evidence"]}, strings.TrimSpace(form.Get("prediction")))
	if err == nil {
		goToCase(w, r, form.Get("case"))
	}
	return err
}
