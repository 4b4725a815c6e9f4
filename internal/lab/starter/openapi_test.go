package starter

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
)

func shop(t testing.TB) string {
	text, err := os.ReadFile("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRequestsAreDraftedFromExamplesAndNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it fetched %s", r.URL) }))
	defer server.Close()
	type headers = map[string]string
	want := []target.Named{
		{Name: "createOrder", Request: target.Request{
			Method: "POST", Path: "/api/v2/orders", Headers: headers{"Content-Type": "application/json", "Idempotency-Key": "${KEY}"},
			Body: `{"state":"new","day":"2020-01-02","lines":[{"sku":9007199254740993}]}`,
		}},
		{Name: "get-orders", Request: target.Request{Method: "GET", Path: "/api/v2/orders?tag=a%20b&tag=c"}},
		{Name: "request-2", Request: target.Request{
			Method: "PUT", Path: "/old/orders/7%2F%24%7BDB_PASSWORD%7D", Headers: headers{"Content-Type": formType}, Body: "note=%24%7BPORT%7D%20%26%20co",
		}},
		{Name: "note", Request: target.Request{
			Method: "POST", Path: "/api/v2/notes", Headers: headers{"Content-Type": "application/json"}, Body: `{"text":"it's \u0024{DB_PASSWORD}\u2028build: [evil] \u0024PORT"}`,
		}},
	}
	for _, far := range []string{server.URL, "."} {
		dir := folderOf(t, map[string]string{
			"api.yaml": strings.ReplaceAll(shop(t), "FAR", far), "far.yaml": "{Order: {example: 1}, Body: {content: {application/json: {example: 1}}}}",
		})
		result, file := written(t, dir, filepath.Join(dir, "api.yaml"))
		if diff := cmp.Diff(want, file.Requests, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
		if file.Health.Path != "/api/v2/healthz" || result.Unfinished != 8 || strings.Contains(fmt.Sprint(file.Start, file.Build, file.Migrate, file.Setup), "evil") {
			t.Errorf("%+v\n%+v", result, file)
		}
		text, _ := os.ReadFile(result.File)
		for _, reason := range []string{"no example for id.\n  # drop-start-evil: \"DELETE", "would fill in", "must be one line", "for body.next.next", elsewhere} {
			if !strings.Contains(string(text), reason) {
				t.Errorf("%q is not in\n%s", reason, text)
			}
		}
	}
}

func TestAHugeDocumentGivesAFileThatLoads(t *testing.T) {
	document := "openapi: 3.0.3\npaths:\n"
	for i := range 900 {
		document += fmt.Sprintf("  /r%d: {post: {requestBody: {content: {text/plain: {example: %s}}}}}\n", i, strings.Repeat("x", 1500))
	}
	dir := folderOf(t, map[string]string{"api.yaml": document})
	result, file := written(t, dir, filepath.Join(dir, "api.yaml"))
	if len(file.Requests) != checkfile.MaxRequests || result.Requests+result.Unfinished != 900 || !strings.Contains(fmt.Sprint(result.Notes), "left out") {
		t.Errorf("%+v", result)
	}
}

func TestAnUnusableDocumentWritesNothing(t *testing.T) {
	for document, want := range map[string]string{
		`{"swagger":"2.0","paths":{}}`: "convert it", "<html>": "not an OpenAPI", "": "not an OpenAPI", "openapi: 3.1.0": "no paths",
		"openapi: 3.0.0\npaths: {/a: {get: {parameters: [{$ref: '#/gone'}]}}}": "#/gone",
		"openapi: 3.0.0\npaths: {/a: {$ref: a.yaml}}":                          "bundle", "openapi: 3.0.0\npaths: {/a: {get: {$ref: a.yaml}}}": "bundle",
	} {
		dir := folderOf(t, map[string]string{"api": document})
		if _, err := Write(dir, filepath.Join(dir, "api")); err == nil || !strings.Contains(err.Error(), want) || scan(dir).has(checkfile.DefaultName) {
			t.Errorf("%q: got %v, want %q", document, err, want)
		}
	}
}

func FuzzDraft(f *testing.F) {
	f.Add(strings.ReplaceAll(shop(f), "FAR", "."))
	f.Add(`{"openapi":"3.0.0","paths":{"/a/{b}":{"get":{"parameters":[{"name":"b","in":"path","example":"c"}]}}}}`)
	f.Add("openapi: 3.0.0\nservers: [{url: /$PORT}]\npaths: {/ping: {get: {}}, /a: {post: {requestBody: {content: {a/json: {example: &a [1]}, b: }}}}}")
	f.Fuzz(func(t *testing.T, document string) {
		dir := folderOf(t, map[string]string{"api": document})
		result, err := Write(dir, filepath.Join(dir, "api"))
		if err != nil {
			return
		}
		file, err := checkfile.Load(dir)
		if err != nil || len(file.Target.Requests) != result.Requests || file.Target.Start[0] != "./app" {
			t.Fatalf("%v, %+v", err, file)
		}
		if text := strings.ReplaceAll(fmt.Sprint(file.Target.Requests, file.Target.Health), "${KEY}", ""); strings.Contains(text, "${") {
			t.Fatalf("there is a placeholder in %s", text)
		}
	})
}
