package lab_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
	"github.com/diaglab/diaglab/internal/lab/record"
)

func (s testServices) runsAProbeForEachRequest(t *testing.T) {
	file, err := checkfile.Parse([]byte(`
start: [./awkward, "${PORT}"]
health: GET /health
slow: [GET /slow, "GET /slow?token=typed-in-the-file"]
stream: {request: GET /stream, rounds: 3}
`), filepath.Join(string(s), "awkward"))
	if err != nil {
		t.Fatal(err)
	}
	result, err := shared.Check(t.Context(), file, lab.CheckOptions{Out: t.TempDir()})
	if err != nil || len(result.Probes) != 3 {
		t.Fatalf("%d runs, %v", len(result.Probes), err)
	}
	for _, run := range result.Probes[:2] {
		bundle, err := record.LoadBundle(run.Dir)
		if err != nil {
			t.Fatal(err)
		}
		sent := bundle.Observations.Requests(evidence.RoleSlow).First().HTTP
		if title := run.Title(); title != "starve "+sent.Request() || strings.Contains(title, "typed-in-the-file") {
			t.Errorf("%q sent %s", title, sent.Request())
		}
	}
	if first, second, only := result.Probes[0], result.Probes[1], result.Probes[2]; first.Request == second.Request || only.Title() != "cancel" {
		t.Errorf("the runs are %q, %q and %q", first.Title(), second.Title(), only.Title())
	}
}
