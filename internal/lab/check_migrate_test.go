package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/testneed"
)

func (s testServices) migratesOnce(t *testing.T) {
	testneed.Program(t, "psql")
	file, log := s.till(t, "write-back", "restock"), filepath.Join(t.TempDir(), "log")
	file.Target.Env["SCHEMA"], file.Target.Schema = file.Target.Schema, ""
	// Both the migration and the service read their settings from a file.
	file.Target.Templates = map[string]string{"settings": "export DATABASE_URL='${DATABASE_URL}' PORT=${PORT} OWN=${HOME}"}
	file.Target.Start = []string{"sh", "-c", ". ${TMPDIR}/settings && exec ./till"}
	file.Target.Unset = []string{"UPSTREAM_URL", "DATABASE_URL", "PORT"}
	// The tables are found only by a setting of the database, which PostgreSQL itself would not copy. Another role's must stay its own.
	file.Target.Migrate = [][]string{
		{"psql", "${DATABASE_URL}", "-c", `create schema "A shop"; alter database ${DB_NAME} set search_path = "A shop", public`},
		{"psql", "${DATABASE_URL}", "-c", "create role ${DB_NAME}; alter role ${DB_NAME} in database ${DB_NAME} set default_transaction_read_only = on"},
		{"sh", "-c", `. ${TMPDIR}/settings && psql "$DATABASE_URL" -c "$SCHEMA" && echo "ran${UPSTREAM_URL+ with the variable}" >>"$0"`, log},
	}
	got := titles(search(t, file, target.Search{}, evidence.Sweep, evidence.Race))
	if ran, _ := os.ReadFile(log); fmt.Sprint(got) != "[lost-update in restock]" || string(ran) != "ran\n" {
		t.Errorf("got %q, and the migration %q", got, ran)
	}

	file.Target.Migrate = [][]string{{"sh", "-c", "echo no such table; exit 1"}}
	if _, err := shared.Check(t.Context(), file, lab.CheckOptions{}); err == nil || !strings.HasPrefix(err.Error(), "migrate command") || !strings.HasSuffix(err.Error(), "no such table") {
		t.Errorf("a migration that fails gave %v", err)
	}
}
