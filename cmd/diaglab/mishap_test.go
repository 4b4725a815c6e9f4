package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/proc/proctest"
)

// A stage is known by how often the services have logged some text.
var stages = []struct {
	name, text string
	times      int
}{
	{"starting", "msg=listening", 1},
	{"holding a write", "method=POST path=/orders", 2},
	{"starting a second instance", "msg=listening", 2},
	{"stopping", "msg=stopping", 1},
}

var mishaps = map[string]func(*running){
	"kill -9 of the service": func(r *running) { killDescendant(r, "__service") },
	"kill -9 of PostgreSQL":  func(r *running) { killDescendant(r, "bin/postgres") },
	"Ctrl-C":                 func(r *running) { r.signal(syscall.SIGINT) },
	"kill -9 of the driver":  func(r *running) { r.signal(syscall.SIGKILL) },
}

func killDescendant(r *running, text string) {
	if pid := r.descendant(text); pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func TestAMishapAtAnyStageEndsCleanly(t *testing.T) {
	for name, mishap := range mishaps {
		for _, stage := range stages {
			t.Run(name+" while "+stage.name, func(t *testing.T) {
				t.Parallel()
				p := newPlace(t)
				r := p.start("diaglab", "run", "--profile", "B", "--hold", "700ms")
				proctest.Eventually(t, stage.name, func() bool { return strings.Count(p.logged(), stage.text) >= stage.times || r.ended() })
				// Frozen, the driver cannot leave the stage before the mishap has struck.
				r.signal(syscall.SIGSTOP)
				r.descendant("")
				mishap(r)
				r.signal(syscall.SIGCONT)

				// The last two stages take milliseconds, so the run may have been over by then.
				status, early := r.wait(), stage.name == "starting" || stage.name == "holding a write"
				if status == exitFailed || status == 0 && early {
					t.Errorf("exit status %d\n%s", status, &r.stdout)
				}
				if message := r.stderr.String(); status > 0 && (!strings.HasPrefix(message, "diaglab: ") || strings.Contains(message, "goroutine ")) {
					t.Errorf("exit status %d with the message %q", status, message)
				}
				r.leavesNoProcess()
				keepsItsEvidence(p, stage.name == "holding a write")
				if status < 0 {
					p.start("diaglab", "run", "--profile", "F", "--out", "next").mustExit(0)
				}
				p.leavesNoFile()
			})
		}
	}
}

func TestAMishapDuringTrialsLeavesNothing(t *testing.T) {
	for _, name := range []string{"Ctrl-C", "kill -9 of the driver", "kill -9 of PostgreSQL"} {
		for stage, journal := range map[string]string{"searching": `"step":"trial"`, "confirming": `"step":"end"`} {
			t.Run(name+" while "+stage, func(t *testing.T) {
				t.Parallel()
				p := newPlace(t)
				p.write("schema.sql", "create table a (); create table b ()")
				p.write("diaglab.yaml", "start: [small-service]\nhealth: GET /\nschema: schema.sql\nrequests: {one: POST /pair, two: POST /pair}")
				r := p.start("diaglab", "check", "--probe", "sweep", "--jobs", map[string]string{"searching": "2", "confirming": "1"}[stage])
				proctest.Eventually(t, stage, func() bool {
					var text []byte
					for _, path := range p.glob(p.dir, "diaglab-runs/*/"+record.JournalFile) {
						text, _ = os.ReadFile(path)
					}
					return strings.Contains(string(text), journal)
				})
				r.signal(syscall.SIGSTOP)
				r.descendant("")
				mishaps[name](r)
				r.signal(syscall.SIGCONT)
				status := r.wait()
				if message := r.stderr.String(); status == 0 || status == exitFailed || strings.Contains(message, "goroutine ") {
					t.Errorf("exit status %d with the message %q", status, message)
				}
				r.leavesNoProcess()
				if keepsItsEvidence(p, false); status < 0 {
					p.start("diaglab", "run", "--profile", "F", "--out", "next").mustExit(0)
				}
				p.leavesNoFile()
			})
		}
	}
}

// keepsItsEvidence demands a folder that opens and, if the run was cut short, gives no verdict.
func keepsItsEvidence(p *place, cutInTheHold bool) {
	p.t.Helper()
	dirs := p.glob(p.dir, "diaglab-runs/*")
	if len(dirs) != 1 {
		p.t.Fatalf("the runs are %v", dirs)
	}
	bundle, err := record.LoadBundle(dirs[0])
	if err != nil {
		p.t.Fatal(err)
	}
	said := p.start("diaglab", "classify", dirs[0]).mustExit(0).stdout.String()
	if !bundle.Complete && !strings.Contains(said, "Diagnosis: inconclusive") || cutInTheHold && (bundle.Complete || !strings.Contains(said, "504")) {
		p.t.Errorf("complete: %t\n%s", bundle.Complete, said)
	}
}

func TestTwoRunsAtOnceKeepApart(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	one, two := p.start("diaglab", "verify", "--profile", "B"), p.start("diaglab", "verify", "--profile", "B")
	one.mustExit(0)
	two.mustExit(0)
	if runs := p.glob(p.dir, "diaglab-runs/*/run.json"); len(runs) != 4 {
		t.Errorf("the runs are %v", runs)
	}
	p.leavesNoFile()
}

func TestAFullOutputDiskLosesNoEvidence(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	// A real small disk needs a mount namespace. Without one, a folder in the bundle's way stands in for it.
	r := p.command("unshare", "-rm", "sh", "-c", "mkdir small && mount -t tmpfs -o size=8k tmpfs small && exec diaglab run --profile A --out small")
	if exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", p.dir).Run() == nil {
		r.start()
	} else {
		r = p.start("diaglab", "run", "--profile", "A", "--hold", "2s")
		proctest.Eventually(t, "the run has its folder", func() bool { return len(p.glob(p.dir, "diaglab-runs/*")) == 1 })
		if err := os.Mkdir(filepath.Join(p.glob(p.dir, "diaglab-runs/*")[0], record.EvidenceDir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	message := r.mustExit(exitUnusable).stderr.String()
	_, kept, _ := strings.Cut(strings.TrimSpace(message), keptInPrefix)
	if !strings.Contains(message, "cannot save the evidence") || kept == "" {
		t.Fatal(message)
	}
	if bundle, err := record.LoadBundle(kept); err != nil || !bundle.Complete || len(bundle.Observations.Of(evidence.KindStacks)) == 0 {
		t.Errorf("%+v, %v", bundle, err)
	}
	os.RemoveAll(kept)
	p.leavesNoFile()
}

const smallServiceFile = `start: [small-service]
env: {BEHAVIOUR: %s}
pprof: "http://127.0.0.1:${ADMIN_PORT}/debug/pprof"
health: GET /healthz
stream: {request: GET /stream, settle: 1s}
`

func TestAHungPprofEndpointIsInconclusive(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("diaglab.yaml", fmt.Sprintf(smallServiceFile, "hang-pprof"))
	if said := p.start("diaglab", "check").mustExit(exitInconclusive).stdout.String(); !strings.Contains(strings.Join(strings.Fields(said), " "), "the service does not answer the request for them") {
		t.Error(said)
	}
	if bundle, err := record.LoadBundle(p.glob(p.dir, "diaglab-runs/*")[0]); err != nil || len(bundle.Observations) < 6 {
		t.Errorf("%+v, %v", bundle, err)
	}
	p.leavesNoFile()
}

func TestATakenPortGetsNoRequestAndAnotherIsChosen(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("diaglab.yaml", fmt.Sprintf(smallServiceFile, "tell-port"))
	r := p.start("diaglab", "check")
	var port []byte
	proctest.Eventually(t, "a port is chosen", func() bool { port, _ = os.ReadFile(filepath.Join(p.dir, "port")); return port != nil })
	listener, err := net.Listen("tcp", "127.0.0.1:"+string(port))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var requests atomic.Int32
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	}()
	p.write("taken", "")
	if r.mustExit(0); requests.Load() > 0 {
		t.Errorf("the stranger got %d requests", requests.Load())
	}
	p.leavesNoFile()
}

func TestACorruptTemplateIsRebuilt(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	cache := t.TempDir()
	p.env = []string{"XDG_CACHE_HOME=" + cache, "HOME=" + cache}
	p.start("diaglab", "run", "--profile", "F").mustExit(0)
	damaged := 0
	_ = filepath.Walk(cache, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 && os.Truncate(path, info.Size()/2) == nil {
			damaged++
		}
		return err
	})
	if p.start("diaglab", "run", "--profile", "F").mustExit(0); damaged == 0 {
		t.Error("there was no template to damage")
	}
	p.leavesNoFile()
}
