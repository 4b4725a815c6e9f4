package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/theory/jsonpath"
	"golang.org/x/net/html"
)

// maxKeptReply is how much of a reply is searched for a value to keep.
const maxKeptReply = 8 << 20

// A reply is the headers of a response and the start of its body. No bundle holds it.
type reply struct {
	to     *http.Request
	header http.Header
	body   []byte
}

// CheckKeep refuses a text that does not say where a reply has a value.
func CheckKeep(source string) error {
	_, err := finder(source)
	return err
}

// finder reads "$.a.b[0]", "header:Name", "cookie:name" or "input:name". What it returns gives an error for a reply without that value.
func finder(source string) (func(reply) (string, error), error) {
	kind, name, _ := strings.Cut(source, ":")
	kind, name = strings.ToLower(kind), strings.TrimSpace(name)
	switch {
	case kind == "header" && name != "":
		return func(r reply) (string, error) { return r.headerValue(name) }, nil
	case kind == "cookie" && name != "":
		return func(r reply) (string, error) { return r.cookieValue(name) }, nil
	case kind == "input" && name != "":
		return func(r reply) (string, error) { return r.inputValue(name) }, nil
	}
	path, err := jsonpath.Parse(source)
	if err != nil {
		return nil, fmt.Errorf(`%q is not a JSON path such as $.items[0].id or $['a-b'], nor "header:Location", "cookie:name" or "input:name"`, source)
	}
	return func(r reply) (string, error) { return r.jsonValue(path) }, nil
}

// find returns a URL of the service as its path, since the next process has another port.
func (r reply) find(source string) (string, error) {
	find, err := finder(source)
	if err != nil {
		return "", err
	}
	value, err := find(r)
	own := []string{r.to.Host, r.to.URL.Host, "localhost:" + r.to.URL.Port()}
	if u, bad := url.Parse(value); bad == nil && slices.Contains(own, u.Host) {
		return u.RequestURI(), err
	}
	return value, err
}

func (r reply) headerValue(name string) (string, error) {
	value := r.header.Get(name)
	if value == "" {
		return "", fmt.Errorf("it has no %s header", name)
	}
	if u, err := r.to.URL.Parse(value); err == nil && strings.EqualFold(name, "Location") {
		return u.String(), nil
	}
	return value, nil
}

func (r reply) cookies() []*http.Cookie { return (&http.Response{Header: r.header}).Cookies() }

func (r reply) cookieValue(name string) (string, error) {
	for _, c := range slices.Backward(r.cookies()) {
		if c.Name == name && c.Value != "" {
			return c.Value, nil
		}
	}
	return "", fmt.Errorf("it sets no cookie %s", name)
}

// inputValue finds the first input of a page, or meta element, that has the name and a value.
func (r reply) inputValue(name string) (string, error) {
	page := html.NewTokenizer(bytes.NewReader(r.body))
	for page.Next() != html.ErrorToken {
		attributes := map[string]string{}
		for _, a := range page.Token().Attr {
			attributes[a.Key] = a.Val
		}
		if value := cmp.Or(attributes["value"], attributes["content"]); attributes["name"] == name && value != "" {
			return value, nil
		}
	}
	return "", fmt.Errorf("it has no input named %s with a value", name)
}

// jsonValue gives the first match: a string without its quotes, and anything else as JSON.
func (r reply) jsonValue(path *jsonpath.Path) (string, error) {
	var document any // whatever JSON the service sent
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.UseNumber()
	if !json.Valid(r.body) || decoder.Decode(&document) != nil {
		return "", fmt.Errorf("it is not JSON of at most %d MiB", maxKeptReply>>20)
	}
	found := path.Select(document)
	if len(found) == 0 || found[0] == nil || found[0] == "" {
		return "", fmt.Errorf("it has no value at %s", path)
	}
	if text, ok := found[0].(string); ok {
		return text, nil
	}
	encoded, err := json.Marshal(found[0])
	return string(encoded), err
}
