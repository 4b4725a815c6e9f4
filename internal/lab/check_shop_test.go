package lab_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
)

// shopEdit replaces some text in one file of examples/shop.
type shopEdit struct{ file, old, new string }

// tutorialRepair is the one that docs/tutorial.md walks through.
var tutorialRepair = []shopEdit{
	{"main.go", `mux.HandleFunc("GET /healthz", s.limited(health))`, `mux.HandleFunc("GET /healthz", health)`},
	{"schema.sql", "key text not null,", "key text not null unique,"},
	{"orders.go", "values ($1, $2)", "values ($1, $2) on conflict (key) do nothing"},
	{"export.go", "e.release(spool)\n", ""},
	{"export.go", "out := io.MultiWriter", "defer e.release(spool)\nout := io.MultiWriter"},
	{"main.go", "return server.Close()", "return server.Shutdown(context.Background())"},
	{"stock.go", "	var id int64\n", "tx, err := s.db.Begin(ctx)\nif err != nil {\nreturn err\n}\ndefer tx.Rollback(context.WithoutCancel(ctx))\nvar id int64\n"},
	{"stock.go", "s.db.QueryRow(ctx, `insert", "tx.QueryRow(ctx, `insert"},
	{"stock.go", "_, err := s.db.Exec(ctx, `insert into refunds (return_id, cents) values ($1, 999)`, id)\n	return err",
		"if _, err := tx.Exec(ctx, `insert into refunds (return_id, cents) values ($1, 999)`, id); err != nil {\nreturn err\n}\nreturn tx.Commit(ctx)"},
	{"stock.go", "qty = $1 where sku = 'widget'`, qty+10)", "qty = qty + 10 where sku = 'widget'`)"},
}

// otherRepair has nothing in common with it.
var otherRepair = []shopEdit{
	{"main.go", "make(chan struct{}, 2)", "make(chan struct{}, 3)"},
	{"main.go", "s.limited(report)", "(&shop{slots: make(chan struct{}, 1)}).limited(s.limited(report))"},
	{"orders.go", `"net/http"`, `"net/http"; "github.com/jackc/pgx/v5"`},
	{"orders.go", "_, err := s.db.Exec(r.Context(), `insert into orders (key, qty) values ($1, $2)`, o.Key, o.Qty)", `var repeated bool
		err := pgx.BeginFunc(r.Context(), s.db, func(tx pgx.Tx) error {
			if _, err := tx.Exec(r.Context(), "select pg_advisory_xact_lock(hashtext($1))", o.Key); err != nil {
				return err
			}
			tag, err := tx.Exec(r.Context(), "insert into orders (key, qty) select $1, $2 where not exists (select from orders where key = $1)", o.Key, o.Qty)
			repeated = tag.RowsAffected() == 0
			return err
		})
		if err == nil && repeated {
			w.WriteHeader(http.StatusConflict)
			return
		}`},
	{"export.go", "_ *http.Request", "r *http.Request"},
	{"export.go", "e.release(spool)\n", ""},
	{"export.go", "out := io.MultiWriter", "context.AfterFunc(r.Context(), func() { e.release(spool) })\nout := io.MultiWriter"},
	{"main.go", `"syscall"`, `"sync"; "syscall"; "net"`},
	{"main.go", "failed := make", `var open sync.WaitGroup
		server.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				open.Add(1)
			} else if state == http.StateClosed {
				open.Done()
			}
		}
		failed := make`},
	{"main.go", "return server.Close()", "server.SetKeepAlivesEnabled(false)\nopen.Wait()\nreturn nil"},
	{"schema.sql", "create table stock", `create function refund() returns trigger language plpgsql as 'begin insert into refunds values (new.id, 999); return null; end';
		create trigger refund after insert on returns for each row execute function refund();
		create table stock`},
	{"stock.go", "_, err := s.db.Exec(ctx, `insert into refunds (return_id, cents) values ($1, 999)`, id)\n	return err", "return nil"},
	{"stock.go", "_, err := s.db.Exec(ctx, `update stock set qty = $1 where sku = 'widget'`, qty+10)", `tag, err := s.db.Exec(ctx, "update stock set qty = $1 + 10 where qty = $1", qty)
		if err == nil && tag.RowsAffected() == 0 {
			return s.restock(ctx)
		}`},
}

// shopVersion is the shop after some edits, and the answer of each probe.
type shopVersion struct {
	name  string
	edits []shopEdit
	want  []string
}

func (v shopVersion) String() string { return v.name }

var shippedCauses = []string{"blocking-on-shared-executor", "duplicate-write-on-retry", "lease-not-released", "accepted-work-lost", "partial-write", "lost-update", "healthy", "healthy"}

func checksTheShop(t *testing.T) {
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { t.Run("go-test", shopTestCallsDiaglab) })
	sideBySide(t, []shopVersion{
		{"shipped", nil, shippedCauses},
		{"other-repair", otherRepair, slices.Repeat([]string{"healthy"}, 8)},
		{"limit-raised", []shopEdit{{"export.go", "maxExports = 3", "maxExports = 100_000"}}, shippedCauses},
		{"refuses-everything", append(slices.Clone(tutorialRepair), shopEdit{"main.go", "return mux", `
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/healthz" {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			})`}), slices.Repeat([]string{"inconclusive"}, 8)},
	}, func(t *testing.T, v shopVersion) {
		dir := copyOfFolder(t, "../../examples/shop")
		editShop(t, dir, v.edits)
		file, err := checkfile.Load(filepath.Join(dir, checkfile.DefaultName))
		if err != nil {
			t.Fatal(err)
		}
		result, err := shared.Check(t.Context(), file, lab.CheckOptions{Out: t.ArtifactDir()})
		if err != nil || len(result.Probes) != len(v.want) {
			t.Fatalf("%d probes ran, with error %v", len(result.Probes), err)
		}
		for i, run := range result.Probes {
			t.Logf("%s: %.1f s, %d missed windows", run.Probe, run.Seconds, run.Missed)
			if got := run.Diagnosis.Answer(); got != v.want[i] {
				t.Errorf("%s: got %s, want %s\n%s", run.Probe, got, v.want[i], reasonsOf(run))
			}
			for _, f := range run.Diagnosis.Findings {
				if saysWhere(run.Probe) && f.Location == nil {
					t.Errorf("%s names no line, as the tutorial's findings do", f.Cause)
				}
			}
		}
	})
}

// shopTestCallsDiaglab runs the shop's own test on the real command, one edit
// short of the tutorial's repair and then with all of it.
func shopTestCallsDiaglab(t *testing.T) {
	bin, dir := t.TempDir(), copyOfFolder(t, "../../examples/shop")
	goBuild(t, filepath.Join(bin, "diaglab"), "../../cmd/diaglab")
	goTest := func() (string, error) {
		cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-vet=off", ".")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	editShop(t, dir, tutorialRepair[1:])
	if out, err := goTest(); err == nil || !strings.Contains(out, shippedCauses[0]) {
		t.Errorf("with one bug left, go test gave %v\n%s", err, out)
	}
	editShop(t, dir, tutorialRepair[:1])
	if out, err := goTest(); err != nil {
		t.Errorf("after the repair, go test gave %v\n%s", err, out)
	}
}

func editShop(t *testing.T, dir string, edits []shopEdit) {
	for _, e := range edits {
		path := filepath.Join(dir, e.file)
		text := textOfFile(t, path)
		if strings.Count(text, e.old) != 1 {
			t.Fatalf("%s does not have %q once", e.file, e.old)
		}
		if err := os.WriteFile(path, []byte(strings.Replace(text, e.old, e.new, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
