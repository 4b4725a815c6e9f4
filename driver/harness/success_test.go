package harness

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

func TestASuccessIsKnownByItsOutline(t *testing.T) {
	// Each case is the replies to one request in turn: + for a success or - for none, the status, and the body or the location.
	for _, replies := range [][]string{
		{"+302 /orders/17/", "+303 http://shop.example/orders/a3f9/", "-302 /orders/new", "-302 /orders/18/?error=1", "-200 <form>", "-500 "},
		{"+303 /catalog-index/aBcdefg?status=saved", "+303 /catalog-index/qwertyu?status=saved", "+303 /catalog-index/7ZZZZZZ?status=saved", "-303 /catalog-index/aBcdefg?status=error"},
		{"+302 /", "-200 <form>", "+302 /"},
		{"-302 /accounts/login/?next=/basket", "-301 /basket/", "-307 /v2/basket", "+200 {}", "-302 /basket/"},
		{`-200 {"errors": [{"message": "no such field"}]}`, `+200 {"data": {"pay": {"errors": [ ]}}}`, `-200 {"data": {"pay": {"errors": [{}]}}}`},
		{`+200 {"data": {"add": {"id": 1}}}`, `-200 {"data": {"add": {"errorCode": "NO_STOCK"}}}`, `+200 {"data": {"add": {"id": 2}}, "errors": []}`},
		{`+200 {"ok": true, "error": null}`, `-200 {"ok": false}`, `-200 {"error": "busy"}`, `+201 {"ok": true, "item": {"success": false}}`},
		{`+200 {"job": 1, "error": "timeout"}`, `+200 {"job": 2, "error": "refused"}`, `+200 {"job": 3}`},
		{`+200 {"imported": 3, "errors": ["row 2"]}`, `+200 [{"error": 1}]`, "+204 "},
	} {
		h := blank(t.Context(), &target.Target{}, nil)
		for _, text := range replies {
			status, _ := strconv.Atoi(text[1:4])
			request, r := Listed(target.Named{Request: target.Request{Method: http.MethodPost}}, ""), reply{header: http.Header{"Location": {text[5:]}}, body: []byte(text[5:])}
			if e := (evidence.Exchange{Status: status, Means: h.meaning(request, status, r)}); e.Accepted() != strings.HasPrefix(text, "+") {
				t.Errorf("%s, among %q, means %q", text, replies, e.Means)
			}
		}
	}
}
