package checkfile

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/diaglab/diaglab/driver/target"
)

// Each of curl's options is written here as its long name, and then its short one if it has any.
const (
	harmlessSwitches = "silent:s show-error:S include:i show-headers location:L location-trusted insecure:k verbose:v fail:f fail-with-body globoff:g " +
		"no-buffer:N progress-bar:# no-progress-meter compressed http1.0:0 http1.1 http2 http3 ipv4:4 ipv6:6 path-as-is basic remote-name:O disable:q"
	harmlessOptions = "output:o write-out:w max-time:m connect-timeout retry max-redirs dump-header:D cookie-jar:c cacert resolve noproxy"
	fileOptions     = "form:F form-string upload-file:T config:K"

	pasteAsBlock = "put a curl command on the lines below a |, indented, as in  order: |"
)

// hopHeaders describe the connection or the bytes of the original request, and would be wrong for ours.
var hopHeaders = []string{"Host", "Content-Length", "Accept-Encoding", "Connection", "Keep-Alive", "Transfer-Encoding"}

func isCurl(text string) bool {
	words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(text), "$ "))
	return len(words) > 0 && (words[0] == "curl" || words[0] == "curl.exe")
}

// curl is what the options of one command add up to.
type curl struct {
	method          string
	urls, data      []string
	header          http.Header
	get, head, json bool
}

// parseCurl takes only the path and query of the URL. A URL may start with a placeholder that is kept, which is then part of the path.
func parseCurl(command string, kept []string) (target.Request, error) {
	if strings.Contains(command, ` ^"`) || strings.Contains(command, " ^\n") {
		return target.Request{}, errors.New(`this is written for Windows' cmd; use "Copy as cURL (bash)"`)
	}
	words, err := shellWords(strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(command), "$ "), `;\`))
	if err != nil {
		return target.Request{}, err
	}
	c := curl{header: http.Header{}}
	flags := c.flags()
	// The library's own message would quote the value, which may be a credential.
	if err := flags.ParseAll(words[min(1, len(words)):], func(f *pflag.Flag, value string) error { return f.Value.Set(value) }); err != nil {
		return target.Request{}, err
	}
	if c.urls = append(c.urls, flags.Args()...); len(c.urls) != 1 {
		return target.Request{}, fmt.Errorf("it must have one URL, not %d; use plain quotes around each value that has spaces", len(c.urls))
	}
	return c.request(kept), nil
}

func (c *curl) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("curl", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVarP(&c.method, "request", "X", "", "")
	flags.StringArrayVar(&c.urls, "url", nil, "")
	flags.BoolVarP(&c.get, "get", "G", false, "")
	flags.BoolVarP(&c.head, "head", "I", false, "")
	for option := range strings.FieldsSeq(harmlessSwitches) {
		long, short, _ := strings.Cut(option, ":")
		flags.BoolP(long, short, false, "")
	}
	for options, set := range map[string]func(string) error{
		"header:H":                      c.addHeader,
		"user-agent:A":                  func(v string) error { return c.addHeader("User-Agent:" + v) },
		"referer:e":                     func(v string) error { return c.addHeader("Referer:" + v) },
		"oauth2-bearer":                 func(v string) error { return c.addHeader("Authorization: Bearer " + v) },
		"cookie:b":                      c.addCookie,
		"user:u":                        c.addUser,
		"data:d data-ascii data-binary": c.addData,
		"data-raw":                      func(v string) error { c.data = append(c.data, v); return nil },
		"json":                          func(v string) error { c.json = true; return c.addData(v) },
		"data-urlencode":                c.addEncoded,
		harmlessOptions:                 func(string) error { return nil },
		fileOptions: func(string) error {
			return errors.New("-F, -T and -K are not supported; write the body out, with its Content-Type header")
		},
	} {
		for option := range strings.FieldsSeq(options) {
			long, short, _ := strings.Cut(option, ":")
			flags.FuncP(long, short, "", set)
		}
	}
	return flags
}

var errFile = errors.New("@file is not supported; put the file's content in its place")

func (c *curl) addHeader(line string) error {
	name, value, found := strings.Cut(line, ":")
	name, empty := strings.CutSuffix(name, ";")
	switch {
	case strings.HasPrefix(line, "@"):
		return errFile
	case !found && !empty, !isHeaderName(name), strings.ContainsAny(value, "\r\n"):
		return errors.New("write each header on one line and in plain quotes, as  -H 'Name: value'")
	case empty || strings.TrimSpace(value) != "":
		c.header.Add(name, strings.TrimSpace(value))
	}
	return nil
}

func (c *curl) addCookie(cookies string) error {
	if !strings.Contains(cookies, "=") {
		return errors.New("-b cannot read a file; sign in under before, which keeps cookies")
	}
	return c.addHeader("Cookie:" + cookies)
}

func (c *curl) addUser(user string) error {
	if !strings.Contains(user, ":") || strings.Contains(user, "${") {
		return errors.New(`-u takes user:password with no placeholder; for one, write  -H "Authorization: Basic ${ENCODED}"`)
	}
	return c.addHeader("Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user)))
}

func (c *curl) addData(data string) error {
	if strings.HasPrefix(data, "@") {
		return errFile
	}
	c.data = append(c.data, data)
	return nil
}

func (c *curl) addEncoded(data string) error {
	name, content, named := strings.Cut(data, "=")
	switch {
	case !named && strings.Contains(data, "@"):
		return errFile
	case !named:
		name, content = "", data
	}
	encoded := url.QueryEscape(content)
	target.Expand(content, func(name string) (string, bool) {
		if isName(name) {
			encoded = strings.ReplaceAll(encoded, "%24%7B"+name+"%7D", "${"+name+"}")
		}
		return "", false
	})
	c.data = append(c.data, strings.TrimPrefix(name+"=", "=")+encoded)
	return nil
}

func (c *curl) request(kept []string) target.Request {
	origin, path := splitURL(c.urls[0], kept)
	r := target.Request{Method: http.MethodGet, Path: path, Headers: c.headers(origin)}
	switch {
	case strings.HasPrefix(origin, "ws://"), strings.HasPrefix(origin, "wss://"):
		r.Method = webSocket
	case c.head:
		r.Method = http.MethodHead
	case c.data == nil:
	case c.get && strings.Contains(path, "?"):
		r.Path += "&" + strings.Join(c.data, "&")
	case c.get:
		r.Path += "?" + strings.Join(c.data, "&")
	case c.json:
		r.Method, r.Body = http.MethodPost, strings.Join(c.data, "")
		r.Headers["Content-Type"] = cmp.Or(r.Headers["Content-Type"], "application/json")
		r.Headers["Accept"] = cmp.Or(r.Headers["Accept"], "application/json")
	default:
		r.Method, r.Body = http.MethodPost, strings.Join(c.data, "&")
		r.Headers["Content-Type"] = cmp.Or(r.Headers["Content-Type"], "application/x-www-form-urlencoded")
	}
	r.Method, r.Path = cmp.Or(strings.ToUpper(c.method), r.Method), strings.ReplaceAll(r.Path, " ", "%20")
	return r
}

func (c *curl) headers(origin string) map[string]string {
	headers := map[string]string{}
	for name, values := range c.header {
		value := strings.Join(values, ", ")
		switch rest, own := strings.CutPrefix(value, origin); {
		case slices.Contains(hopHeaders, name):
			continue
		case name == "Cookie":
			value = strings.Join(values, "; ")
		// A defence against forged requests compares these with Host.
		case (name == "Origin" || name == "Referer") && own && origin != "" && (rest == "" || rest[0] == '/'):
			value = "http://127.0.0.1:${PORT}" + rest
		}
		headers[name] = value
	}
	return headers
}

// splitURL does not use net/url, which refuses a placeholder for the host or the port.
func splitURL(address string, kept []string) (origin, path string) {
	address, _, _ = strings.Cut(address, "#")
	host := 0
	if scheme, _, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(scheme, "/?") {
		host = len(scheme + "://")
	}
	end := host + strings.IndexAny(address[host:]+"/", "/?")
	for _, name := range kept {
		if at := strings.Index(address[:end], "${"+name+"}"); at >= 0 {
			return address[:at], address[at:]
		}
	}
	return address[:end], "/" + strings.TrimPrefix(address[end:], "/")
}
