package checkfile

import (
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/diaglab/diaglab/driver/target"
)

// realistic gives the optional keys other values than the starter's.
const realistic = minimal + `
services: {redis: [redis-server, --port, "${PORT_REDIS}"]}
env: {CACHE: "127.0.0.1:${PORT_REDIS}", METRICS: "${PORT_METRICS}"}
setup: [[./seed]]
stop_signal: sigquit
health_timeout: 250ms
instances: 1
vars: {STORE: {command: [./seed], secret: false}, TOKEN: {command: [./login]}}
slow: [GET /a, {request: GET /b, concurrency: 8}]
stream:
  - ws /feed
  - {request: GET /export, rounds: 9}
write: {request: "POST /orders/${KEY}", timeout: 9s}
upstream: {responses: {GET /ticks: {stream: true}}}
`

func TestOnlyAWrittenNullUnsetsAVariable(t *testing.T) {
	got := mustParse(t, minimal+"env:\n  PORT: null\n  EMPTY:\n  WORD: \"null\"\n").Target
	expect(t, "env", got.Env, map[string]string{"EMPTY": "", "WORD": "null"})
	expect(t, "unset", got.Unset, []string{"PORT"})
}

func TestABodyWithoutQuotesIsSentAsTyped(t *testing.T) {
	got := mustParse(t, minimal+`traffic: {request: POST /a, body: {day: 2027-01-02, price: 1.10, zip: 01234, id: 123456789012345678901, all: [True, ~, "<1>", {}]}}`)
	expect(t, "body", got.Target.Traffic.Body, `{"day":"2027-01-02","price":1.10,"zip":"01234","id":123456789012345678901,"all":[true,null,"<1>",{}]}`)
}

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	file, err := Parse([]byte(text), ".")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

func TestOptionalKeysTakeTheirValues(t *testing.T) {
	got := mustParse(t, realistic).Target
	expect(t, "stop_signal", got.StopSignal, syscall.SIGQUIT)
	expect(t, "health_timeout", got.HealthTimeout, 250*time.Millisecond)
	expect(t, "instances", got.Instances, 1)
	expect(t, "ports", got.Ports(), []string{"PORT_REDIS", "PORT_METRICS"})
	expect(t, "vars", got.Vars, []target.Var{{Name: "STORE", Command: []string{"./seed"}, Public: true}, {Name: "TOKEN", Command: []string{"./login"}}})
	expect(t, "write", *got.Write, target.Write{Request: target.Request{Method: "POST", Path: "/orders/${KEY}"}, Instances: 1, GiveUp: giveUp, Timeout: 9 * time.Second})
	expect(t, "responses", got.Upstream.Responses, map[string]target.Response{"GET /ticks": {Status: 200, Stream: true}})
}

func TestSlowAndStreamTakeLists(t *testing.T) {
	file := mustParse(t, realistic)
	expect(t, "slow", file.Slow, []*target.Slow{
		{Request: target.Request{Method: "GET", Path: "/a"}, Timeout: 10 * time.Second},
		{Request: target.Request{Method: "GET", Path: "/b"}, Timeout: 10 * time.Second, Concurrency: 8},
	})
	expect(t, "stream", file.Streams, []*target.Stream{
		{Request: target.Request{Method: "GET", Path: "/feed", WebSocket: true}, Rounds: 6, Settle: 2 * time.Second, Batches: batches, Reading: reading},
		{Request: target.Request{Method: "GET", Path: "/export"}, Rounds: 9, Settle: 2 * time.Second, Batches: batches, Reading: reading},
	})
	if file.Target.Slow != file.Slow[0] || file.Target.Stream != file.Streams[0] {
		t.Error("the target does not have the first of each")
	}
}

func TestTheStubIsSlowedEvenIfTheFileNeverNamesIt(t *testing.T) {
	expect(t, "upstream", mustParse(t, minimal).Target.Upstream, &target.Upstream{Delay: upstreamDelay, Deadline: 30 * time.Second})
}

func TestWriteInstancesSpeaksOnlyOfTheWrite(t *testing.T) {
	got := mustParse(t, minimal+`write: {request: "POST /${KEY}", instances: 1}`).Target
	expect(t, "instances", []int{got.Instances, got.Write.Instances}, []int{2, 1})
}

func TestAVariableOfTheFilesOwnIsNoPort(t *testing.T) {
	got := mustParse(t, `
start: [sh, -c, "exec ./app ${PORT_A} ${PORT_B} ${PORT_C}"]
health: GET /
env: {PORT_A: "8080", PORT_C: "${PORT_C}"}
vars: {PORT_B: {env: PATH}}
`).Target
	expect(t, "ports", got.Ports(), []string{"PORT_C"})
}
