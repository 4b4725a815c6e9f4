package checkfile

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/diaglab/diaglab/driver/mask"
	"github.com/diaglab/diaglab/driver/target"
)

var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}

// webSocket stands in the place of a method, in a stream alone.
const webSocket = "WS"

// request reads "GET /path" or a curl command, or a section that has either under request.
func (v value) request(keys []string) (target.Request, section) {
	s, line := section{value: v}, v
	if v.present() && v.node.Kind != yaml.ScalarNode {
		s = v.section(keys)
		line = s.need("request", "GET /path")
	}
	body := s.get("body")
	request := target.Request{Headers: s.get("headers").headers(), Body: body.template(body.body(), inRequest)}
	if isCurl(line.text()) {
		line = line.addCurl(&request)
	}
	request.Method, request.Path = line.methodAndPath(http.MethodGet)
	if request.Method == webSocket {
		request.Method, request.WebSocket = http.MethodGet, true
		if body.present() {
			body.fail("a WebSocket handshake has no body; remove it")
		}
	}
	if body.present() && !strings.Contains(strings.TrimSpace(line.text()), " ") {
		line.fail("a request with a body needs its method, as in  POST %s", mask.Query(request.Path))
	}
	line.template(request.Path, inRequest)
	return request, s
}

// addCurl gives a request the headers and the body of a curl command, unless it has its own. It returns the method and path.
func (v value) addCurl(request *target.Request) value {
	pasted, err := parseCurl(v.text(), v.kept)
	if err != nil {
		v.fail("in this curl command: %v", err)
	}
	for name := range request.Headers {
		delete(pasted.Headers, http.CanonicalHeaderKey(name))
	}
	for _, name := range slices.Sorted(maps.Keys(pasted.Headers)) {
		request.Headers[name] = v.template(pasted.Headers[name], inRequest)
	}
	if request.Body == "" {
		request.Body = v.template(pasted.Body, inRequest)
	}
	return v.child("", &yaml.Node{Kind: yaml.ScalarNode, Line: v.node.Line, Value: pasted.Method + " " + pasted.Path})
}

func (v value) plainRequest() target.Request {
	request, _ := v.request(requestKeys)
	return request
}

func (v value) optionalRequest() *target.Request {
	if !v.present() {
		return nil
	}
	return new(v.plainRequest())
}

func (v value) methodAndPath(method string) (_, path string) {
	words := strings.Fields(v.text())
	if len(words) == 2 {
		method, words = strings.ToUpper(words[0]), words[1:]
	}
	if len(words) == 1 {
		path = words[0]
	}
	for _, own := range []string{"http://127.0.0.1:${PORT}", "http://localhost:${PORT}", "${UPSTREAM_URL}"} {
		path = strings.TrimPrefix(path, own)
	}
	// A kept value may be the start of a path. Whether it is one shows only when it is known.
	rooted := path
	if name, rest, _ := strings.Cut(path, "}"); strings.HasPrefix(name, "${") && slices.Contains(v.kept, name[2:]) {
		rooted = "/" + rest
	}
	_, err := url.ParseRequestURI(rooted)
	switch {
	case strings.Contains(path, "://") && !strings.HasPrefix(rooted, "/"):
		v.fail("give the path alone, as in  GET /healthz; requests go only to the service that diaglab started")
	case method == webSocket && !strings.HasPrefix(v.path, "stream"):
		v.fail("only a stream can be a WebSocket")
	case method != webSocket && !slices.Contains(methods, method):
		v.fail("%q is not a method; use one of %s", method, strings.Join(methods, ", "))
	case !strings.HasPrefix(rooted, "/") || err != nil:
		v.fail("%q is not a method and a path, such as  GET /healthz (percent-encode any space or %%)", mask.Query(v.text()))
	}
	return method, path
}

// route is a call to the stub, which goes by method and path alone.
func (v value) route(method string) string {
	method, path := v.methodAndPath(method)
	path, _, _ = strings.Cut(path, "?")
	return method + " " + path
}

func (v value) headers() map[string]string {
	headers := map[string]string{}
	for _, e := range v.entries(`{Authorization: "Bearer ${TOKEN}"}`) {
		content := strings.TrimSpace(e.value.text())
		if !isHeaderName(e.name()) {
			e.key.fail("%q is not a header's name; write  Name: value", e.name())
		}
		if strings.ContainsAny(content, "\r\n") {
			e.value.fail("a header's value must be one line")
		}
		headers[e.name()] = e.value.template(content, inRequest)
	}
	return headers
}

func isHeaderName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`:"(),/;<=>?@[\]{}`, r) })
}

// pprofURL accepts only an address that the started service itself can own.
func (v value) pprofURL() string {
	if !v.present() {
		return ""
	}
	address := strings.TrimPrefix(strings.TrimSpace(v.text()), "http://")
	host, path, _ := strings.Cut(address, "/")
	host, port, _ := strings.Cut(host, ":")
	if host != "127.0.0.1" && host != "localhost" || port != "${ADMIN_PORT}" && port != "${PORT}" {
		v.fail(`it must be on the started service's own port, as in "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"`)
	}
	return v.template("http://127.0.0.1:"+port+"/"+path, inProcess)
}
