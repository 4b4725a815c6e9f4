package harness

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/driver/target"
)

// A session is what a client has learnt by signing in. Once an instance has one it
// is only ever replaced, so that instances and requests under way can share it.
type session struct {
	// vars are what the commands of Target.Vars printed, and kept is what Target.Before kept.
	vars, kept placeholders
	// cookies go with every request, whatever their path, domain or Secure flag: there is only one service.
	cookies map[string]string
}

// session returns a copy of the instance's session.
func (in *Instance) session() *session { return in.signedIn.Load().clone() }

func (s *session) clone() *session {
	c := &session{placeholders{}, placeholders{}, map[string]string{}}
	if s != nil {
		maps.Copy(c.vars, s.vars)
		maps.Copy(c.kept, s.kept)
		maps.Copy(c.cookies, s.cookies)
	}
	return c
}

// with adds the session's values to those of a process.
func (s *session) with(own placeholders) placeholders {
	all := placeholders{}
	for _, values := range []placeholders{own, s.vars, s.kept} {
		maps.Copy(all, values)
	}
	return all
}

// ShareSignIn has the instance accept another's credentials, as clients keep theirs through a rollout.
func (in *Instance) ShareSignIn(other *Instance) { in.signedIn.Store(other.signedIn.Load()) }

// path fills in a request's path with escaped values. A kept path stays as it is, unless it stands for a segment or is in the query.
func (s *session) path(template string, escaped placeholders) (string, error) {
	route, _, _ := strings.Cut(template, "?")
	inRoute := maps.Clone(escaped)
	for name, value := range s.kept {
		if strings.HasPrefix(value, "/") && !strings.Contains(route, "/${"+name+"}") {
			inRoute[name] = value
		}
	}
	path := inRoute.expand(route) + escaped.expand(template[len(route):])
	if !strings.HasPrefix(path, "/") {
		return "", fmt.Errorf("%s gives neither a path nor a URL of the service; requests go only to the service that diaglab started", route)
	}
	return path, nil
}

// inForm escapes the kept values in the body of a form.
func (s *session) inForm(body string, escaped placeholders) string {
	return target.Expand(body, func(name string) (string, bool) { return escaped[name], s.kept[name] != "" })
}

// addCookies leaves alone a cookie that the request sets itself.
func (s *session) addCookies(req *http.Request) {
	for _, name := range slices.Sorted(maps.Keys(s.cookies)) {
		if _, err := req.Cookie(name); err != nil {
			req.Header.Set("Cookie", strings.TrimPrefix(req.Header.Get("Cookie")+"; "+name+"="+s.cookies[name], "; "))
		}
	}
}
