package checkfile

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/target"
)

var (
	topKeys = []string{
		"start", "build", "start_timeout", "env", "templates", "pprof", "schema", "migrate", "setup", "vars", "headers", "health", "slow", "write", "stream",
		"upstream", "grace", "removed_on_exit", "ready", "traffic", "routing_delay", "pre_stop", "accept",
		"services", "stop_signal", "health_timeout", "instances", "before", "requests", "ignore", "settle",
	}
	requestKeys  = []string{"request", "headers", "body"}
	beforeKeys   = append(slices.Clip(requestKeys), "keep")
	slowKeys     = append(slices.Clip(requestKeys), "concurrency", "timeout")
	writeKeys    = append(slices.Clip(requestKeys), "changed_body", "table", "rows", "effect", "instances", "timeout")
	streamKeys   = append(slices.Clip(requestKeys), "rounds", "settle")
	upstreamKeys = []string{"optional", "responses", "deadline"}

	sections = []struct {
		name string
		keys []string
	}{{"slow", slowKeys}, {"write", writeKeys}, {"stream", streamKeys}, {"upstream", upstreamKeys}, {"a step of before", beforeKeys}}
)

const (
	// upstreamDelay is how slow the stub becomes under the starve probe.
	upstreamDelay = 400 * time.Millisecond
	// giveUp is the wait for a held write's reply. Many services have no timeout of their own.
	giveUp = 200 * time.Millisecond
	// reading is how long a round reads from a stream that is too slow to fill a buffer.
	reading = 250 * time.Millisecond
	// parting is what a service gets to stop where its stop is not being judged.
	parting = 500 * time.Millisecond
)

// batches outlast a pool of 256. The last is small, so that it does not grow a pool that keeps up with the rate of requests.
var batches = []int{24, 40, 64, 128, 40}

func read(top section, dir string) *File {
	vars := top.get("vars").vars()
	before := top.get("before").before(vars)
	slow, streams := each(top.get("slow"), value.slow), each(top.get("stream"), value.stream)
	instances := top.get("instances").number(2, 1, 2)
	t := &target.Target{
		Dir:           dir,
		Start:         top.need("start", `[./app, -listen, "127.0.0.1:${PORT}"]`).startCommand(),
		Health:        top.need("health", "GET /healthz").plainRequest(),
		Build:         top.get("build").command(beforeAnything),
		StartTimeout:  top.get("start_timeout").duration(30*time.Second, time.Millisecond),
		Templates:     top.get("templates").templates(dir),
		Pprof:         top.get("pprof").pprofURL(),
		Schema:        top.get("schema").schema(dir),
		Migrate:       top.get("migrate").commands(),
		Setup:         top.get("setup").commands(),
		Services:      top.get("services").services(),
		Instances:     instances,
		HealthTimeout: top.get("health_timeout").duration(time.Second, time.Millisecond),
		StopSignal:    top.get("stop_signal").signal(),
		Upstream:      top.get("upstream").upstream(),
		Vars:          vars,
		Before:        before,
		Headers:       top.get("headers").headers(),
		Ready:         top.get("ready").optionalRequest(),
		Traffic:       top.get("traffic").optionalRequest(),
		Slow:          cmp.Or(slow...),
		Write:         top.get("write").write(instances),
		Stream:        cmp.Or(streams...),
		Grace:         top.get("grace").duration(10*time.Second, 100*time.Millisecond),
		RoutingDelay:  top.get("routing_delay").duration(300*time.Millisecond, 0),
		PreStop:       top.get("pre_stop").duration(0, 0),
		Requests:      top.get("requests").requests(),
		Ignore:        each(top.get("ignore"), value.ignored),
		Settle:        top.get("settle").duration(time.Second, 0),
	}
	t.Env, t.Unset = top.get("env").environment()
	t.Parting = min(t.Grace, parting)
	for _, pattern := range top.get("removed_on_exit").list() {
		if _, err := filepath.Match(pattern.text(), ""); err != nil || pattern.text() == "" {
			pattern.fail("%q is not a file name or a pattern such as \"*.lock\"", pattern.text())
		}
		t.RemovedOnExit = append(t.RemovedOnExit, pattern.template(pattern.text(), inProcess))
	}

	used := top.checkPlaceholders(t)
	if t.Schema != "" || len(t.Migrate) > 0 || t.Write != nil || len(t.Requests) > 0 || slices.ContainsFunc(databaseNames, func(name string) bool { return used[name] }) {
		t.Database = target.OwnDatabase
	}
	if t.Write != nil && !t.Write.Mentions("${KEY}", t.Headers) {
		top.get("write").fail("the request never sends ${KEY}, so its rows cannot be found; put it in the body, the path or a header")
	}
	return &File{
		Target: t, Slow: slow, Streams: streams, Accept: top.get("accept").accept(t.Requests),
		SpeaksOfStopping: t.Write != nil || top.get("grace").present() || len(t.RemovedOnExit) > 0,
	}
}

// each reads one request, or a list of them.
func each[T any](v value, read func(value) T) []T {
	var all []T
	for _, item := range v.list() {
		all = append(all, read(item))
	}
	return all
}

func (v value) slow() *target.Slow {
	request, s := v.request(slowKeys)
	return &target.Slow{
		Request: request, Concurrency: s.get("concurrency").number(0, 1, 1000),
		Timeout: s.get("timeout").duration(10*time.Second, 100*time.Millisecond),
	}
}

func (v value) write(instances int) *target.Write {
	if !v.present() {
		return nil
	}
	request, s := v.request(writeKeys)
	changed, rows := s.get("changed_body"), s.get("rows")
	w := &target.Write{
		Request: request, ChangedBody: changed.template(changed.body(), inRequest),
		Table: strings.TrimSpace(s.get("table").text()), Rows: rows.text(),
		Instances: s.get("instances").number(instances, 1, 2), GiveUp: giveUp,
		Timeout: s.get("timeout").duration(5*time.Second, 100*time.Millisecond),
	}
	if rows.present() && !strings.Contains(w.Rows, "$1") {
		rows.fail("the query must select by the key, written $1, as in  select * from orders where key = $1")
	}
	if changed.present() && w.ChangedBody == w.Body {
		changed.fail("it is the same as body; change one field and keep the key")
	}
	if effect := s.get("effect"); effect.present() {
		w.Effect = effect.route(http.MethodPost)
	}
	return w
}

func (v value) stream() *target.Stream {
	request, s := v.request(streamKeys)
	return &target.Stream{
		Request: request, Rounds: s.get("rounds").number(6, 3, 200), Batches: batches, Reading: reading,
		Settle: s.get("settle").duration(2*time.Second, 10*time.Millisecond),
	}
}

func (v value) upstream() *target.Upstream {
	s := v.section(upstreamKeys)
	u := &target.Upstream{Optional: s.get("optional").boolean(), Responses: map[string]target.Response{}, Delay: upstreamDelay}
	u.Deadline = s.get("deadline").duration(30*time.Second, 100*time.Millisecond)
	for _, e := range s.get("responses").entries(`{"GET /price": {status: 200, body: "{}"}}`) {
		response := e.value.section([]string{"status", "body", "stream"})
		u.Responses[e.key.route(http.MethodGet)] = target.Response{
			Status: response.get("status").number(http.StatusOK, 200, 599), Body: response.get("body").body(),
			Stream: response.get("stream").boolean(),
		}
	}
	return u
}

func (v value) services() map[string][]string {
	services := map[string][]string{}
	for _, e := range v.entries(`{redis: [redis-server, --port, "${PORT_REDIS}"]}`) {
		if !e.value.present() {
			e.value.fail("the command is empty")
		}
		services[e.name()] = e.value.command(inProcess)
	}
	return services
}

func (v value) signal() syscall.Signal {
	if !v.present() {
		return 0
	}
	names := []string{"TERM", "QUIT", "INT", "HUP", "USR1", "USR2", "WINCH"}
	name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(v.text())), "SIG")
	if !slices.Contains(names, name) {
		v.fail("%q is not a signal that asks a service to stop; use one of %s", v.text(), strings.Join(names, ", "))
	}
	return unix.SignalNum("SIG" + name)
}

func (v value) environment() (env map[string]string, unset []string) {
	env = map[string]string{}
	for _, e := range v.entries("{NAME: value}") {
		switch name := e.name(); {
		case name == "" || strings.ContainsAny(name, "=: \x00"):
			e.key.fail("%q is not a variable's name; write  NAME: value", name)
		case name == "TMPDIR":
			e.key.fail("each process gets a TMPDIR of its own, which diaglab watches; remove this one")
		}
		if e.value.present() || e.value.node.Value == "" {
			env[e.name()] = e.value.template(e.value.text(), inProcess)
		} else {
			unset = append(unset, e.name())
		}
	}
	return env, unset
}

func (v value) vars() []target.Var {
	var vars []target.Var
	for _, e := range v.entries("{TOKEN: {command: [./login.sh]}}") {
		source := e.value.section([]string{"command", "env", "secret"})
		command, env := source.get("command"), source.get("env")
		variable := target.Var{Name: e.name(), Command: command.command(inSignIn), Value: os.Getenv(env.text())}
		variable.Public = source.get("secret").present() && !source.get("secret").boolean()
		switch {
		case !isName(e.name()) || slices.Contains(builtIn, e.name()):
			e.key.fail("choose another name than %q: letters, digits and _, and none that diaglab fills in itself", e.name())
		case command.present() == env.present():
			e.value.fail("give either {command: [./login.sh]} or {env: NAME}")
		case env.present() && harness.NamesDatabase(env.text()):
			env.fail("%s may name a real database, so it never reaches the service; use ${DATABASE_URL}", env.text())
		case env.present() && variable.Value == "":
			env.fail("%s is not set in diaglab's environment", env.text())
		}
		vars = append(vars, variable)
	}
	return vars
}

func (v value) schema(dir string) string {
	if !v.present() {
		return ""
	}
	return cmp.Or(v.file(dir, maxSchemaBytes, "name a file of SQL, or list commands under migrate"), ";")
}

func (v value) templates(dir string) map[string]string {
	templates := map[string]string{}
	for _, item := range v.list() {
		name := filepath.Base(item.text())
		if _, taken := templates[name]; taken {
			item.fail("two files are named %s, and both would be ${TMPDIR}/%[1]s; rename one", name)
		}
		templates[name] = item.template(item.file(dir, maxFileBytes, "name the service's configuration file"), inShell)
	}
	return templates
}

// file reads the one that the value names.
func (v value) file(dir string, limit int64, fix string) string {
	path := v.text()
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		v.fail("there is no file %q beside this one; %s", v.text(), fix)
		return ""
	}
	text, err := readText(path, limit)
	if err != nil {
		v.fail("%v", err)
	}
	return string(text)
}
