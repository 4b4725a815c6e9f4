package checkfile

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
)

type headers = map[string]string

const form = "application/x-www-form-urlencoded"

func pasted(command string) string {
	return minimal + "before: {request: POST /o, keep: {WHERE: \"header:Location\", TOKEN: $.t}}\nrequests:\n  a: |\n    " + strings.ReplaceAll(command, "\n", "\n    ") + "\n"
}

var curlCommands = map[string]target.Request{
	`curl 'https://shop.test/api/orders?x=1#top' \
  -H 'accept-encoding: gzip' -H 'Host: shop.test' -H 'Connection: keep-alive' -H 'Content-Length: 9' \
  -H 'content-type: application/json' -H 'origin: https://shop.test' -H 'referer: https://shop.test.other/' -H 'x-empty;' -H 'X-Gone:' \
  -b 'a=1' -b 'b=2' \
  --data-raw $'{"note":"it\'s \u00e9\\n 100%","key":"${KEY}"}' \
  --compressed ;`: {Method: "POST", Path: "/api/orders?x=1", Body: `{"note":"it's é\n 100%","key":"${KEY}"}`, Headers: headers{
		"Content-Type": "application/json", "Origin": "http://127.0.0.1:${PORT}", "Referer": "https://shop.test.other/", "X-Empty": "", "Cookie": "a=1; b=2",
	}},
	`$ curl -sSLi -XPUT --url localhost:${PORT}/o/${KEY} -H "Authorization: Bearer $TOKEN" --json "{\"k\":\"${KEY}\"}" -o /dev/null`: {
		Method: "PUT", Path: "/o/${KEY}", Body: `{"k":"${KEY}"}`,
		Headers: headers{"Authorization": "Bearer ${TOKEN}", "Content-Type": "application/json", "Accept": "application/json"},
	},
	`curl h/o -u sk: -d a=1 --data-urlencode 'b=x y&${KEY}' --data-binary 'it'\''s' --data-raw @c`: {
		Method: "POST", Path: "/o", Body: "a=1&b=x+y%26${KEY}&it's&@c", Headers: headers{"Authorization": "Basic c2s6", "Content-Type": form},
	},
	`curl -G $BASE_URL/find?to=http://a/b -d n=1 --data-urlencode =a/b`: {Method: "GET", Path: "/find?to=http://a/b&n=1&a%2Fb"},
	"curl -X delete \\ \n  \\ -s \"http://h${WHERE}/a b\"":              {Method: "DELETE", Path: "${WHERE}/a%20b"},
	`curl -I http://u:p@h?a`: {Method: "HEAD", Path: "/?a"},
	`curl h -d ''`:           {Method: "POST", Path: "/", Headers: headers{"Content-Type": form}},
}

func TestARequestMayBeACurlCommand(t *testing.T) {
	for command, want := range curlCommands {
		expect(t, command, mustParse(t, pasted(command)).Target.Requests[0].Request, want)
	}
}

func TestACurlCommandStandsWhereverARequestDoes(t *testing.T) {
	got := mustParse(t, `start: ./app
health: curl -f localhost:8080/up
stream: curl wss://h/feed
before:
  - request: "curl h/login -H 'x-a: 1' -H 'x-b: 2' -d u=1"
    headers: {x-a: own}
`).Target
	expect(t, "health", got.Health, target.Request{Method: "GET", Path: "/up"})
	expect(t, "stream", got.Stream.Request, target.Request{Method: "GET", Path: "/feed", WebSocket: true})
	expect(t, "before", got.Before[0].Request, target.Request{Method: "POST", Path: "/login", Body: "u=1", Headers: headers{"x-a": "own", "X-B": "2", "Content-Type": form}})
}

func TestWhatACurlCommandCannotDoIsSaid(t *testing.T) {
	for command, fix := range map[string]string{
		"curl h -d @body.json": "file's content", "curl h --data-urlencode a@f": "file's content", "curl h -F a=hunter2": "write the body out",
		"curl h -b jar": "under before", "curl h -u me:$TOKEN": "no placeholder", "curl h --proxy p": "unknown flag: --proxy", "curl h -H": "needs an argument",
		"curl": "one URL, not 0", "curl h -H “A: b”": "plain quotes", "curl h | jq": "remove any |", "curl 'h": "close its quotes",
		`curl h -d "$(cat f)"`: "no shell", "curl h/${A:-b}": "no shell", `curl ^"h^"`: "(bash)", "curl h -X FETCH": "not a method",
		"curl h -H 'hunter2'": "Name: value", "curl h/$TOKN": "did you mean ${TOKEN}", `curl h -H "A: ${NOPE}"`: "unknown", "curl h/%zz": "percent-encode",
	} {
		_, err := Parse([]byte(pasted(command)), ".")
		if m, ok := errors.AsType[*Mistake](err); !ok || m.Line != 5 || !strings.Contains(m.Message, fix) || strings.Contains(m.Message, "hunter2") {
			t.Errorf("%s\n got %v\nwant line 5: ...%s...", command, err, fix)
		}
	}
}

func FuzzCurl(f *testing.F) {
	for command := range curlCommands {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		r, err := parseCurl(command, nil)
		if err != nil {
			return
		}
		if u, err := url.Parse("http://127.0.0.1:1" + r.Path); err == nil && u.Host != "127.0.0.1:1" {
			t.Fatalf("the path %q leads to %s", r.Path, u.Host)
		}
		for name, value := range r.Headers {
			if !isHeaderName(name) || name == "Host" || strings.ContainsAny(value, "\r\n") {
				t.Fatalf("it accepted the header %q: %q", name, value)
			}
		}
	})
}
