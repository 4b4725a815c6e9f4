package starter

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pb33f/libopenapi"
	"github.com/pb33f/libopenapi/datamodel"
	v3 "github.com/pb33f/libopenapi/datamodel/high/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/diaglab/diaglab/internal/lab/checkfile"
)

const (
	maxDocumentBytes = 32 << 20
	// maxDraftBytes leaves room for the user's own lines in a file of 1 MiB.
	maxDraftBytes = 768 << 10
	maxNameBytes  = 60

	oneFile = "no $ref to another file or URL is followed, so bundle a document that has them"
)

func readDocument(path string) (*v3.Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; --openapi takes a file on this machine", errors.Unwrap(err))
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxDocumentBytes+1))
	if err != nil || len(text) > maxDocumentBytes {
		return nil, cmp.Or(err, fmt.Errorf("it is past the limit of %d MiB", maxDocumentBytes>>20))
	}
	// With no base path or URL, the library opens no other file and no connection.
	document, err := libopenapi.NewDocumentWithConfiguration(text, &datamodel.DocumentConfiguration{
		Logger: slog.New(slog.DiscardHandler), SkipExternalRefResolution: true, SkipCircularReferenceCheck: true, TransformSiblingRefs: true,
	})
	if err != nil {
		return nil, fmt.Errorf("it is not an OpenAPI document in JSON or YAML: %w", err)
	}
	if !strings.HasPrefix(document.GetVersion(), "3") {
		return nil, fmt.Errorf("it is of version %s; convert it to OpenAPI 3 first, as  npx swagger2openapi  does", printable(document.GetVersion()))
	}
	model, err := document.BuildV3Model()
	if err != nil {
		return nil, fmt.Errorf("%s; %s", printable(err.Error()), oneFile)
	}
	if model.Model.Paths == nil {
		return nil, errors.New("it has no paths")
	}
	return &model.Model, nil
}

// addRequests drafts a request for each operation, in the document's order.
func (d *draft) addRequests(path string) error {
	document, err := readDocument(path)
	if err != nil {
		return err
	}
	// These would be taken for the keys of a request.
	taken := map[string]bool{"request": true, "headers": true, "body": true}
	isHealth := regexp.MustCompile(`^GET (/[\w.-]+)*/` + healthWords + `/?$`)
	lines, leftOut, secured := "requests:", 0, false
	for route, item := range document.Paths.PathItems.FromOldest() {
		for method, operation := range item.GetOperations().FromOldest() {
			r := newRequest(strings.ToUpper(method), route, document, item, operation)
			switch {
			case r.method == http.MethodHead || r.method == http.MethodOptions || r.method == http.MethodTrace:
			case d.health == "" && isHealth.MatchString(r.line()):
				d.health = r.path
			case len(lines) > maxDraftBytes:
				leftOut++
			default:
				lines += d.entry(r, newName(cmp.Or(operation.OperationId, method+route), taken))
				secured = secured || len(operation.Security)+len(document.Security) > 0
			}
		}
	}
	if d.Unfinished += leftOut; d.Requests+d.Unfinished == 0 {
		return errors.New("it has no operation to draft; " + oneFile)
	}
	if leftOut > 0 {
		d.note("The last %d operations were left out, to keep the file small.", leftOut)
	}
	if secured {
		d.note("Some operations need credentials. Sign in under before, and send them under headers.")
	}
	d.set("requests", lines)
	return nil
}

// entry writes one request, commented out with the reason if it would not run or not load.
func (d *draft) entry(r *request, name string) string {
	lines := []string{quote(name) + ": " + quote(r.line())}
	if len(r.headers) > 0 || r.body != "" {
		lines = []string{quote(name) + ":", "  request: " + quote(r.line())}
	}
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(r.headers)) {
		headers = append(headers, quote(name)+": "+quote(r.headers[name]))
	}
	if headers != nil {
		lines = append(lines, "  headers: {"+strings.Join(headers, ", ")+"}")
	}
	if r.body != "" {
		lines = append(lines, "  body: "+quote(r.body))
	}
	text := "\n  " + strings.Join(lines, "\n  ")
	_, err := checkfile.Parse([]byte("start: x\nhealth: /\nrequests:"+text), ".")
	reason := r.reason()
	switch mistake, bad := errors.AsType[*checkfile.Mistake](err); {
	case len(text) > maxRequestBytes:
		reason, lines = fmt.Sprintf("It is past %d KiB.", maxRequestBytes>>10), []string{quote(name) + ": ..."}
	case reason != "":
	case bad:
		reason = mistake.Message
	case d.Requests == checkfile.MaxRequests:
		reason = fmt.Sprintf("A file takes at most %d requests.", checkfile.MaxRequests)
	default:
		d.Requests++
		return text
	}
	d.Unfinished++
	return "\n  # " + fmt.Sprintf("%.300s", printable(reason)) + "\n  # " + strings.Join(lines, "\n  # ")
}

func newName(wanted string, taken map[string]bool) string {
	stem := strings.Trim(regexp.MustCompile(`[^\w.]+`).ReplaceAllString(wanted, "-"), "-")
	stem = cmp.Or(stem[:min(len(stem), maxNameBytes)], "request")
	name := stem
	for n := 2; taken[name]; n++ {
		name = fmt.Sprint(stem, "-", n)
	}
	taken[name] = true
	return name
}
