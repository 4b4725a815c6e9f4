package starter

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	v3 "github.com/pb33f/libopenapi/datamodel/high/v3"
)

const (
	formType        = "application/x-www-form-urlencoded"
	maxRequestBytes = 64 << 10
)

// A request is one operation with its examples filled in. None of the document's text becomes a placeholder.
type request struct {
	method, path, body string
	query              []string
	headers            map[string]string
	// missing are the required parts that have no example.
	missing []string
	// flaw is any other reason why it cannot be sent.
	flaw string
}

func newRequest(method, route string, document *v3.Document, item *v3.PathItem, operation *v3.Operation) *request {
	route = basePath(slices.Concat(operation.Servers, item.Servers, document.Servers)) + route
	r := &request{method: method, path: strings.NewReplacer("$", "%24", " ", "%20").Replace(route), headers: map[string]string{}}
	seen := map[string]bool{}
	for _, p := range slices.Concat(operation.Parameters, item.Parameters) {
		if !seen[p.In+" "+p.Name] {
			r.addParameter(p)
		}
		seen[p.In+" "+p.Name] = true
	}
	if strings.Contains(r.path, "{") && r.missing == nil {
		r.missing = []string{"a part of the path"}
	}
	if operation.RequestBody != nil {
		r.addBody(operation.RequestBody)
	}
	return r
}

// basePath is the path of the first server's URL.
func basePath(servers []*v3.Server) string {
	if len(servers) == 0 {
		return ""
	}
	address := servers[0].URL
	for name, variable := range servers[0].Variables.FromOldest() {
		address = strings.ReplaceAll(address, "{"+name+"}", variable.Default)
	}
	if _, rest, absolute := strings.Cut(address, "//"); absolute {
		_, address, _ = strings.Cut(rest, "/")
	}
	return strings.TrimSuffix("/"+strings.Trim(address, "./"), "/")
}

func (r *request) line() string {
	return strings.TrimSuffix(r.method+" "+r.path+"?"+strings.Join(r.query, "&"), "?")
}

func (r *request) reason() string {
	if r.flaw == "" && r.missing != nil {
		return "There is no example for " + strings.Join(r.missing, ", ") + "."
	}
	return r.flaw
}

const elsewhere = "A part of it is in another file, which is not read."

func (r *request) addParameter(p *v3.Parameter) {
	name := strings.ToLower(p.Name)
	switch {
	case p.In == "":
		r.flaw = elsewhere
		return
	case p.In == "header" && strings.HasSuffix(strings.NewReplacer("-", "", "_", "").Replace(name), "idempotencykey"):
		r.headers[p.Name] = "${KEY}"
		return
	case p.In == "header" && (name == "accept" || name == "content-type" || name == "authorization"):
		return // OpenAPI says to pass over these
	case p.In != "path" && (p.Required == nil || !*p.Required):
		return
	}
	e := exampleOf(p.Name, p.Example, p.Examples, p.Schema)
	r.missing = append(r.missing, e.missing...)
	values := texts([]byte(e.json))
	joined := strings.Join(values, ",")
	switch {
	case p.In == "path":
		r.path = strings.ReplaceAll(r.path, "{"+p.Name+"}", escape(joined))
	case p.In == "cookie":
		r.headers["Cookie"] = strings.TrimPrefix(r.headers["Cookie"]+"; "+escape(p.Name)+"="+escape(joined), "; ")
	case p.In == "header":
		r.headers[p.Name] = r.literal(joined)
	case p.Explode != nil && !*p.Explode:
		r.query = append(r.query, pairs(p.Name, []string{joined})...)
	default:
		r.query = append(r.query, pairs(p.Name, values)...)
	}
}

// addBody prefers JSON, and leaves out an optional body that has no whole example.
func (r *request) addBody(body *v3.RequestBody) {
	required := body.Required != nil && *body.Required
	kinds := slices.Collect(body.Content.KeysFromOldest())
	if len(kinds) == 0 {
		r.flaw = elsewhere
		return
	}
	kind := kinds[max(slices.IndexFunc(kinds, func(k string) bool { return strings.Contains(k, "json") }), 0)]
	if !strings.Contains(kind, "json") && slices.Contains(kinds, formType) {
		kind = formType
	}
	media := body.Content.GetOrZero(kind)
	e := exampleOf("body", media.Example, media.Examples, media.Schema)
	if e.missing != nil && !required {
		return
	}
	r.missing = append(r.missing, e.missing...)
	r.headers["Content-Type"] = r.literal(strings.Replace(kind, "*/*", "application/json", 1))
	var fields map[string]json.RawMessage
	switch {
	case strings.Contains(kind, "json") || kind == "*/*":
		r.body = strings.ReplaceAll(e.json, "$", `\u0024`)
	case kind == formType && json.Unmarshal([]byte(e.json), &fields) == nil:
		var form []string
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			form = append(form, pairs(name, texts(fields[name]))...)
		}
		r.body = strings.Join(form, "&")
	case strings.HasPrefix(e.json, `"`) && !strings.HasPrefix(kind, "multipart/"):
		r.body = r.literal(texts([]byte(e.json))[0])
	default:
		r.flaw = cmp.Or(r.flaw, "Its body is "+kind+", which must be written by hand.")
	}
}

// literal is for a place that has no way to escape what looks like a placeholder.
func (r *request) literal(text string) string {
	if strings.Contains(text, "${") {
		r.flaw = "An example has ${...}, which diaglab would fill in."
	}
	return text
}

// texts gives a JSON value, or each item of a list, as plain text.
func texts(value json.RawMessage) []string {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	all := make([]string, len(items))
	for i, item := range items {
		if json.Unmarshal(item, &all[i]) != nil {
			all[i] = string(item)
		}
	}
	return all
}

func pairs(name string, values []string) (all []string) {
	for _, value := range values {
		all = append(all, escape(name)+"="+escape(value))
	}
	return all
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
