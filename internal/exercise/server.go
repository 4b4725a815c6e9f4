package exercise

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxFormBytes = 64 << 10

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
	mux.HandleFunc("GET /{$}", g.showPage)
	mux.HandleFunc("POST /hint", g.onOpenCase(g.takeHint))
	mux.HandleFunc("POST /answer", g.onOpenCase(g.takeAnswer))
	mux.HandleFunc("POST /next", g.onOpenCase(g.openNext))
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

func (g *Game) showPage(w http.ResponseWriter, _ *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	page, err := g.page()
	if err != nil {
		if _, unrun := g.current.own(); unrun != nil && g.ctx.Err() == nil {
			err = errors.Join(err, g.advance(), errors.New("reload the page for another case"))
		}
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(page)
}

// onOpenCase sends a form from an earlier case, as in a second tab, back to the present one.
func (g *Game) onOpenCase(handle func(http.ResponseWriter, *http.Request, Solution)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if err := r.ParseForm(); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		solution, err := g.current.solution()
		if err != nil || r.PostForm.Get("case") != solution.ID {
			home(w, r)
			return
		}
		handle(w, r, solution)
	}
}

func home(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusSeeOther) }

func (g *Game) takeHint(w http.ResponseWriter, r *http.Request, solution Solution) {
	if g.current.grade != nil {
		home(w, r)
		return
	}
	help, err := g.state.Hint(solution)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(help)
}

func (g *Game) takeAnswer(w http.ResponseWriter, r *http.Request, solution Solution) {
	if g.current.grade == nil {
		answer := Answer{r.PostForm["cause"], r.PostForm["evidence"]}
		if _, err := solution.read(answer); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		grade, _, err := g.state.Answer(solution, answer)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		g.current.grade, g.current.prediction = &grade, strings.TrimSpace(r.PostForm.Get("prediction"))
	}
	home(w, r)
}

func (g *Game) openNext(w http.ResponseWriter, r *http.Request, _ Solution) {
	if g.current.grade != nil {
		if err := g.advance(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	home(w, r)
}
