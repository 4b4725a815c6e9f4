package node_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/diaglab/diaglab/evidence/stacks"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
)

const twoWorkers = `Node.js v20.20.2 process 7:
Node.js task 7 (running):
    at execSync (node:child_process:0)
    at report (routes/report (old).js:12)
    at parserOnIncoming (node:_http_server:1155)
Node.js task 7000000001 (interval):
    at setupConnectionsTracking (node:_http_server:514)
Node.js task 7000000002 (request):
Node.js task 7000000003 (timeout):
    at events (app.js:25)

Node.js v20.20.2 process 8:
Node.js task 8 (idle):
Node.js task 8000000001 (interval):
    at every (node_modules/ticker/index.js:3)
    at events (app.js:23)
`

func TestEachKindOfTask(t *testing.T) {
	dumps, err := dumpfile.Read(strings.NewReader(twoWorkers + twoWorkers))
	if err != nil || len(dumps) != 2 || dumps[0].Tasks.Count() != 6 {
		t.Fatalf("%d dumps, %v", len(dumps), err)
	}
	var got []string
	for _, g := range dumps[0].Tasks.Active() {
		got = append(got, fmt.Sprint(g.Line, " ", g.Site(), " ", g.Doing(), " ", g.Is(stacks.Handler), g.Is(stacks.EventLoop)))
	}
	want := []string{"2 report (routes/report (old).js:12) sleeping true true", "8 http.Server (node:http) waiting true false", "14 events (app.js:23) sleeping false false"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(twoWorkers)
	f.Fuzz(func(t *testing.T, text string) {
		dumps, _ := dumpfile.Read(strings.NewReader(text))
		for _, d := range dumps {
			for _, g := range d.Tasks {
				if g.Runtime == stacks.Node && (g.Activity == "" || len(g.IDs) != g.Count) {
					t.Fatalf("incomplete group %+v", g)
				}
			}
		}
	})
}
