package harness

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lazy"
)

var (
	signInPage = lazy.Regexp(`(?i)(^|[^a-z])(log[-_]?in|sign[-_]?in|authori[sz]e)($|[^a-z])`)
	// generated matches a part of a URL that looks like an id.
	generated = lazy.Regexp(`\d|[a-z][A-Z]|[A-Z]{2}.*[a-z]|^[^ +%]{20}`)
	errorKey  = lazy.Regexp(`(?i)^(user_?)?error(s|_?code)?$`)
)

// errorDepth reaches the errors that a GraphQL mutation returns as part of its result.
const errorDepth = 3

// An outline is what a reply has in common with those that mean the same.
type outline struct {
	// redirect is where a submitted form sends the client on to.
	redirect string
	// errors has the places in a JSON body that speak of an error.
	errors []string
}

// meaning reads a reply whose status may mislead. A request's first success shows what its successes look like.
func (h *Harness) meaning(request Request, status int, r reply) evidence.Meaning {
	if !request.hasMeaning() {
		return ""
	}
	var now outline
	switch {
	case status/100 == 2:
		if now.errors = errorsIn(r.body); isGraphQLError(r.body) {
			return evidence.Failure
		}
	case (status == http.StatusFound || status == http.StatusSeeOther) && request.Method != http.MethodGet:
		if now.redirect = redirectOf(r.header); now.redirect == "" {
			return ""
		}
	default:
		return ""
	}
	if request.Role == evidence.RoleBefore {
		return ""
	}
	h.record.mu.Lock()
	defer h.record.mu.Unlock()
	name := string(request.Role) + " " + request.Name
	first, known := h.record.firstSuccess[name]
	if !known {
		first, h.record.firstSuccess[name] = now, now
	}
	alike := samePlace(now.redirect, first.redirect) && !slices.ContainsFunc(now.errors, func(place string) bool { return !slices.Contains(first.errors, place) })
	switch {
	case alike && now.redirect != "":
		return evidence.Success
	case !alike && now.redirect == "":
		return evidence.Failure
	}
	return ""
}

// hasMeaning reports whether the reply is read, and not only its status.
func (r Request) hasMeaning() bool {
	return r.Role == evidence.RoleRequest || r.Role == evidence.RoleWrite || r.Role == evidence.RoleBefore
}

// redirectOf is empty for one to a page for signing in, which is never a success.
func redirectOf(header http.Header) string {
	to, err := url.Parse(header.Get("Location"))
	if err != nil || signInPage().MatchString(to.Path) {
		return ""
	}
	return to.Path + "?" + to.RawQuery
}

// shortestID is the least length at which two parts of one length are taken for ids, even if only one looks like it.
const shortestID = 6

// samePlace compares two URLs, apart from their ids.
func samePlace(a, b string) bool {
	parts := func(url string) []string {
		return strings.FieldsFunc(url, func(r rune) bool { return strings.ContainsRune("/?&=", r) })
	}
	return (a == "") == (b == "") && slices.EqualFunc(parts(a), parts(b), func(a, b string) bool {
		idA, idB := generated().MatchString(a), generated().MatchString(b)
		return a == b || idA && idB || (idA || idB) && len(a) == len(b) && len(a) >= shortestID
	})
}

func isGraphQLError(body []byte) bool {
	var response struct {
		Data, Extensions json.RawMessage
		Errors           []json.RawMessage
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(&response) == nil && len(response.Errors) > 0
}

func errorsIn(body []byte) (places []string) {
	var visit func(path string, object []byte, depth int)
	visit = func(path string, object []byte, depth int) {
		var fields map[string]json.RawMessage
		if depth > errorDepth || json.Unmarshal(object, &fields) != nil {
			return
		}
		for key, raw := range fields {
			value := strings.Join(strings.Fields(string(raw)), "")
			empty := slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, value)
			if errorKey().MatchString(key) && !empty || depth == 1 && (key == "ok" || key == "success") && value == "false" {
				places = append(places, path+key)
			}
			visit(path+key+".", raw, depth+1)
		}
	}
	visit("", body, 1)
	return places
}
