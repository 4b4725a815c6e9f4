package checkfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/diaglab/diaglab/driver/target"
)

func TestListedRequestsKeepTheirOrderAndGetADatabase(t *testing.T) {
	file := mustParse(t, minimal+`
before:
  - {request: POST /orders, keep: {WHERE: "header:Location", ID: "$.a[0]"}}
  - PUT ${WHERE}
requests: {z.1: "POST ${WHERE}/refund", a-b: "/orders/${ID}", body: GET /body}
ignore: [app.jobs.tries, '"My Table"', "post ${UPSTREAM_URL}/m?x=1", /icon]
settle: 3s
upstream: {deadline: 2s}
accept: {Lock-Deadlock  in z.1: known}
`)
	got := file.Target
	expect(t, "requests", got.Requests, []target.Named{
		{Name: "z.1", Request: target.Request{Method: "POST", Path: "${WHERE}/refund"}},
		{Name: "a-b", Request: target.Request{Method: "GET", Path: "/orders/${ID}"}},
		{Name: "body", Request: target.Request{Method: "GET", Path: "/body"}},
	})
	expect(t, "before", got.Before[1].Path, "${WHERE}")
	expect(t, "ignore", got.Ignore, []string{"app.jobs.tries", `"My Table"`, "POST /m", "POST /icon"})
	expect(t, "times", []time.Duration{got.Settle, got.Upstream.Deadline}, []time.Duration{3 * time.Second, 2 * time.Second})
	expect(t, "accept", file.Accept, map[string]string{"lock-deadlock in z.1": "known"})
	expect(t, "database", got.Database, target.OwnDatabase)
}

func TestAMistakeInTheListedRequestsNamesItsLine(t *testing.T) {
	many := "requests:\n"
	for i := range MaxRequests + 1 {
		many += fmt.Sprintf("  r%d: GET /\n", i)
	}
	const keeps = "before: {request: POST /a, keep: {A: $.a}}\n"
	for _, c := range []struct {
		text string
		line int
		fix  string
	}{
		{many, 204, "more than 200"},
		{"requests: [POST /a]\n", 3, "{order: POST /orders}"},
		{"requests: {POST /a: x}\n", 3, "another name"},
		{"requests:\n  a:\n", 4, "a method and a path"},
		{"requests:\n  a: POST /a\n  body: '{}'\n", 5, "indent body under it"},
		{"requests: {a: {request: GET /a, keep: {A: $.a}}}\n", 3, "a step of before"},
		{"requests: {a: \"GET ${DB_HOST}/a\"}\n", 3, "a method and a path"},
		{"requests:\n  a: curl h -H 'A: b'\n", 4, "below a |"},
		{"requests:\n  a: curl h \\\n    -H 'A: b'\n", 4, "below a |"},
		{"before:\n  - curl h -H 'A: b'\n", 4, "below a |"},
		{"before: {request: POST /a, keep: {A: token}}\n", 3, "not a JSON path"},
		{"before:\n  - request: POST /a\n    keep: {A: $.a[0]}\n", 5, "JSON path with brackets in quotes"},
		{"before: {request: POST /a, keep: {KEY: $.a}}\n", 3, "another name"},
		{"before: {request: \"POST /${A}\", keep: {A: $.a}}\n", 3, "step 1 of before keeps it"},
		{keeps + "ready: GET /${A}\n", 4, "no value yet"},
		{keeps + "env: {A: \"${A}\"}\n", 4, "no value yet"},
		{keeps + "vars: {B: {command: [./b, \"${A}\"]}}\n", 4, "no value yet"},
		{"ignore: a, b\n", 3, "list them as in"},
		{"ignore: [a.b.c.d]\n", 3, "not a table"},
		{"requests: {refund: POST /a}\naccept: {lock-deadlock in refnd: x}\n", 4, `did you mean "refund"`},
		{"accept: {lock-deadlock in refund: x}\n", 3, "no requests"},
	} {
		_, err := Parse([]byte(minimal+c.text), ".")
		if m, ok := errors.AsType[*Mistake](err); !ok || m.Line != c.line || !strings.Contains(m.Message, c.fix) {
			t.Errorf("%.200q\n got %v\nwant line %d: ...%s...", c.text, err, c.line, c.fix)
		}
	}
}
