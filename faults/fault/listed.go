package fault

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/internal/service"
)

const (
	// settle has room for a few rounds of any work in the background.
	settle = 50 * time.Millisecond
	// deadline is past every timeout of a sound twin, and any stall of a busy machine. Only a hang waits it out.
	deadline = time.Second
)

// ListRequests gives a target a schema, and a POST to the path of each name. A name may be followed by a query.
func ListRequests(t *target.Target, spec service.Spec, schema string, requests ...string) {
	t.Database, t.Schema = target.OwnSchema, spec.SQL(schema)
	t.Settle, t.Upstream = spec.Scaled(settle), &target.Upstream{Deadline: spec.Scaled(deadline)}
	for _, request := range requests {
		request = spec.Disguise.Names().Rename(request)
		name, _, _ := strings.Cut(request, "?")
		t.Requests = append(t.Requests, target.Named{Name: name, Request: target.Request{Method: http.MethodPost, Path: "/" + request}})
	}
}

// Post is the line that sends a listed request by hand, and prints the reply.
func Post(request string) string {
	return fmt.Sprintf(`curl -s -m 9 -w '%%{http_code}\n' -X POST "$URL/%s"`, request)
}

// SQL is the line that runs some statements.
func SQL(statements string) string { return `psql -q "$DB" -c "` + statements + `"` }
