package checkfile

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/diaglab/diaglab/classify/rules"
	"github.com/diaglab/diaglab/driver/target"
)

const minimal = "start: [./app]\nhealth: GET /healthz\n"

// everyKey is the starter file with all its suggestions taken.
func everyKey() string {
	starter, _ := os.ReadFile("../starter/starter.yaml") // without it, no test passes
	return regexp.MustCompile(`(?m)^# ( *(?:- )?[a-z_]+:( ["\[{0-9A-Z']| schema| orders| select|$))`).ReplaceAllString(string(starter), "$1")
}

func loadText(t *testing.T, dir, text string) (*File, error) {
	t.Helper()
	for name, content := range map[string]string{DefaultName: text, "schema.sql": "\ufeffcreate table orders ()"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(dir)
}

func TestEveryKeyIsRead(t *testing.T) {
	dir := t.TempDir()
	got, err := loadText(t, dir, everyKey())
	if err != nil {
		t.Fatal(err)
	}
	get := func(path string) target.Request {
		return target.Request{Method: "GET", Path: path, Headers: map[string]string{}}
	}
	want := &File{
		SpeaksOfStopping: true,
		Accept:           map[string]string{string(rules.ListenerClosedEarly): "our proxy retries"},
		Target: &target.Target{
			Dir: dir, Build: []string{"go", "build", "-o", "app", "."}, Start: []string{"./app", "-listen", "127.0.0.1:${PORT}"}, StartTimeout: 30 * time.Second,
			Env:   map[string]string{"APP_DB": "${DATABASE_URL}", "APP_PRICES": "${UPSTREAM_URL}"},
			Pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof", Database: target.OwnDatabase, Schema: "create table orders ()",
			Templates: map[string]string{},
			Migrate:   [][]string{{"./migrate", "up"}, {"./seed"}}, Vars: []target.Var{{Name: "STORE", Command: []string{"./store.sh"}}},
			Before: []target.Before{{Request: target.Request{Method: "POST", Path: "/login", Headers: map[string]string{}, Body: `{"user":"test"}`}, Keep: map[string]string{"TOKEN": "$.token"}}},
			Requests: []target.Named{
				{Name: "order", Request: target.Request{Method: "POST", Path: "/orders", Headers: map[string]string{"Idempotency-Key": "${KEY}"}, Body: `{"qty":1}`}},
				{Name: "refund", Request: target.Request{Method: "POST", Path: "/orders/1/refund", Headers: map[string]string{}}},
			},
			Ignore: []string{"audit_log", "users.last_seen", "POST /metrics"}, Settle: time.Second,
			Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"},
			Health:  get("/healthz"), Ready: new(get("/readyz")), Traffic: new(get("/catalog")),
			Slow:   &target.Slow{Request: get("/report"), Concurrency: 2, Timeout: 10 * time.Second},
			Stream: &target.Stream{Request: get("/export"), Rounds: 6, Settle: 2 * time.Second, Batches: batches, Reading: reading},
			Write: &target.Write{
				Request:     target.Request{Method: "POST", Path: "/orders", Headers: map[string]string{"Idempotency-Key": "${KEY}"}, Body: `{"key":"${KEY}","qty":1}`},
				ChangedBody: `{"key":"${KEY}","qty":2}`, Table: "orders", Rows: "select * from orders where key = $1", Effect: "POST /notify", Instances: 2, GiveUp: giveUp,
				Timeout: 5 * time.Second,
			},
			Upstream:   &target.Upstream{Optional: true, Delay: upstreamDelay, Deadline: 30 * time.Second, Responses: map[string]target.Response{"GET /price": {Status: 200, Body: "{}"}}},
			Services:   map[string][]string{"redis": {"redis-server", "--port", "${PORT_REDIS}", "--save", ""}},
			StopSignal: syscall.SIGTERM, Instances: 2, HealthTimeout: time.Second,
			Grace: 10 * time.Second, Parting: parting, RemovedOnExit: []string{"*.lock"}, RoutingDelay: 300 * time.Millisecond,
		},
	}
	want.Slow, want.Streams = []*target.Slow{want.Target.Slow}, []*target.Stream{want.Target.Stream}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWaysOfTypingGiveOneResult(t *testing.T) {
	dir, clean := t.TempDir(), everyKey()
	want, err := loadText(t, dir, clean)
	if err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	variants := map[string]string{"a BOM": "\ufeff" + clean, "UTF-16": utf16, "document marks": "---\n" + clean + "---\n"}
	for old, typed := range map[string]string{
		"\n":                                    "\r\n",
		"GET /healthz":                          "/healthz",
		"GET /readyz":                           "get   /readyz",
		"GET /catalog":                          `{request: "GET http://localhost:${PORT}/catalog"}`,
		`[./app, -listen, "127.0.0.1:${PORT}"]`: "./app -listen 127.0.0.1:${PORT}",
		"[[./migrate, up], [./seed]]":           "[./migrate up, ./seed]",
		`["*.lock"]`:                            `"*.lock"`,
		`'{"key":"${KEY}","qty":1}'`:            `{"key": "${KEY}", "qty": 1}`,
		"grace: 10s":                            "grace: 10 S",
		"stop_signal: TERM":                     "stop_signal: SigTerm",
		"stream: {request: GET /export, rounds: 6, settle: 2s}": "stream: [GET /export]",
		"optional: true": "optional: Yes",
		`"http://127.0.0.1:${ADMIN_PORT}/debug/pprof"`: "localhost:${ADMIN_PORT}/debug/pprof",
		"slow: {request: GET /report, concurrency: 2}": "x-common: &common {concurrency: '2'}\nslow: {<<: *common, request: GET /report}",
	} {
		if variants[typed] = strings.ReplaceAll(clean, old, typed); variants[typed] == clean {
			t.Errorf("%q is not in the file", old)
		}
	}
	for name, text := range variants {
		got, err := loadText(t, dir, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", name, err, diff)
		}
	}
}

func TestAMistakeNamesItsLineAndTheFix(t *testing.T) {
	const write = minimal + "write:\n  request: POST /orders?key=${KEY}\n"
	for _, c := range []struct {
		text string
		line int
		fix  string
	}{
		{"", 1, "start is missing"},
		{"start: [./app]\n", 1, "health: GET /healthz"},
		{"start: [./app]\nhelth: GET /\n", 2, `did you mean "health"`},
		{minimal + "table: orders\n", 3, "indented under write"},
		{minimal + "slow:\n  request: GET /r\n  grace: 1s\n", 5, "top level"},
		{minimal + "health: GET /again\n", 3, "given twice"},
		{minimal + "slow:\n\trequest: GET /r\n", 4, "spaces, not tabs"},
		{"health: GET /\nstart: [./app, -port, ${PORT}]\n", 2, "in quotes"},
		{"health: GET /\nstart: [./app, -v\ngrace: 1s\n", 2, "close the bracket"},
		{minimal + "removed_on_exit: *.lock\n", 3, "single quotes"},
		{"```yaml\n" + minimal + "```\n", 1, "Markdown fence"},
		{minimal + "grace:\u00a010s\nready: /r\n", 3, "no-break space"},
		{minimal + "traffic: {request: POST /a, body: &a [*a, *a]}\n", 3, "past the limit"},
		{minimal + "accept: {zzz: why}\n", 3, "is not a cause; diaglab list"},
		{minimal + "templates: [app.ini]\n", 3, "no file \"app.ini\""},
		{minimal + "templates: [/etc/hosts, hosts]\n", 3, "two files are named hosts"},
		{minimal + "env: {A:b}\n", 3, "NAME: value"},
		{minimal + "env: [A=b]\n", 3, "keys and values"},
		{minimal + "grace: 10\n", 3, "with its unit"},
		{minimal + "grace: -1s\n", 3, "must be from"},
		{minimal + "stream: {request: GET /e, rounds: 1}\n", 3, "from 3 to 200"},
		{minimal + "ready: readyz\n", 3, "a method and a path"},
		{minimal + "ready: FETCH /readyz\n", 3, "not a method"},
		{minimal + "ready: GET http://example.test/readyz\n", 3, "the path alone"},
		{minimal + "pprof: http://example.test:6060/debug/pprof\n", 3, "own port"},
		{minimal + "pprof: http://127.0.0.1:6060/debug/pprof\n", 3, "${ADMIN_PORT}"},
		{minimal + "schema: missing.sql\n", 3, "no file"},
		{minimal + "env: {DB: \"${DATABASE_URI}\"}\n", 3, "did you mean ${DATABASE_URL}"},
		{minimal + "env: {DB: $DATABASE_URL}\n", 3, "as ${DATABASE_URL}"},
		{minimal + "env: {C: \"${CREDENTIALS}\"}\n", 3, "vars: {CREDENTIALS: {env: CREDENTIALS}}"},
		{minimal + "vars: {T: {command: [./login]}}\nenv: {T: \"${T}\"}\n", 4, "no value yet"},
		{minimal + "vars: {T: {env: NO_SUCH_VARIABLE}}\n", 3, "not set"},
		{minimal + "vars: {T: {env: PGPASSWORD}}\n", 3, "real database"},
		{minimal + "headers: {A: \"x\\ny\"}\n", 3, "one line"},
		{minimal + "headers: {A: “Bearer x”}\n", 3, "curly quote"},
		{minimal + "accept: {lock-dedlock: known}\n", 3, `"lock-deadlock"`},
		{minimal + "accept: {lock-deadlock: }\n", 3, "say why"},
		{minimal + "setup: [./migrate, up]\n", 3, "each a list"},
		{minimal + "build: make && make install\n", 3, "no shell"},
		{minimal + "build: [go build .]\n", 3, "[go, build, .]"},
		{minimal + "---\nstart: [./other]\n", 3, "second document"},
		{write + "  timeout: 5\n", 5, "with its unit"},
		{minimal + "health_timeout: 0s\n", 3, "must be from"},
		{minimal + "instances: 3\n", 3, "from 1 to 2"},
		{minimal + "stop_signal: KILL\n", 3, "one of TERM, QUIT"},
		{minimal + "services: [redis-server]\n", 3, "{redis: [redis-server"},
		{minimal + "services:\n  redis:\n", 4, "services.redis: the command is empty"},
		{minimal + "services: {redis: [redis-server, \"${KEY}\"]}\n", 3, "no value yet"},
		{minimal + "services: {redis: [redis-server, \"${PORT_REDIS}\"]}\nenv: {A: $PORT_REDIS}\n", 4, "as ${PORT_REDIS}"},
		{minimal + "build: [make, \"${PORT_A}\"]\n", 3, "no value yet"},
		{minimal + "vars: {T: {command: [./seed], secret: maybe}}\n", 3, "true or false"},
		{minimal + "upstream: {responses: {GET /a: {stream: 10ms}}}\n", 3, "true or false"},
		{minimal + "slow:\n  - GET /a\n  - {request: GET /b, rounds: 3}\n", 5, "under stream"},
		{minimal + "slow:\n  - GET /a\n  -\n", 5, "a method and a path"},
		{minimal + "slow: [GET /a?b=c, GET /d]\n", 3, "with a query in quotes"},
		{minimal + "slow: WS /feed\n", 3, "only a stream"},
		{minimal + "stream: {request: WS /feed, body: hello}\n", 3, "no body"},
		{write + "  table: t\n  rows: select * from t where key = ?\n", 6, "$1"},
		{minimal + "write: {request: POST /o, table: t, rows: select $1}\n", 3, "never sends ${KEY}"},
		{"health: GET /\nstart: [go, run, -race, ./cmd/shop, -listen, \":${PORT}\"]\n", 2, "build: [go, build, -o, app, -race, ./cmd/shop]\n  start: [./app, -listen, ':${PORT}']"},
		{"health: GET /\nstart: [sh, -c, \"exec go run a.go b.go\"]\n", 2, "build: [go, build, -o, app, a.go, b.go]"},
	} {
		_, err := Parse([]byte(c.text), t.TempDir())
		if m, ok := errors.AsType[*Mistake](err); !ok || m.Line != c.line || !strings.Contains(m.Message, c.fix) {
			t.Errorf("%q\n got %v\nwant line %d: ...%s...", c.text, err, c.line, c.fix)
		}
	}
}

func TestAShellKeepsItsOwnVariables(t *testing.T) {
	file, err := Parse([]byte("health: GET /\nstart: [sh, -c, 'exec ./app ${HOME} $DATABASE_URL']\n"), ".")
	if err != nil || file.Target.Database != target.OwnDatabase {
		t.Errorf("%+v, %v", file, err)
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	if _, err := loadText(t, t.TempDir(), minimal+strings.Repeat("#\n", maxFileBytes)); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(strings.Replace(everyKey(), "schema: schema.sql", "", 1))
	f.Add(minimal + "a: &a {<<: *a}\nslow: *a\nwrite: {body: [*a]}\n")
	f.Add("start: go run .\nhealth: {request: /, body: {a: [1]}}\nsetup: [a b, [c]]\n")
	f.Add(realistic)
	f.Add(minimal + "slow: [[GET /a], ~]\nstream: []\nservices: {a: ~, b: c d}\nstop_signal: SIG\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text), dir)
		if m, ok := errors.AsType[*Mistake](err); err != nil && (!ok || m.Line < 1) {
			t.Fatalf("the error has no line: %v", err)
		}
		if err == nil && (len(file.Target.Start) == 0 || !strings.HasPrefix(file.Target.Health.Path, "/")) {
			t.Fatalf("it accepted %+v", file.Target)
		}
	})
}
