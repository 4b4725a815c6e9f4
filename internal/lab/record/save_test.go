package record

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/diaglab/diaglab/evidence"
)

// A capture keeps no journal as it goes.
func TestARunWithNoJournalGetsOneIfItsBundleCannotBeSaved(t *testing.T) {
	bundle, err := evidence.Load("../../../evidence/reference/B-buggy")
	if err != nil {
		t.Fatal(err)
	}
	run := &Run{Dir: t.TempDir()}
	t.Setenv("TMPDIR", filepath.Join(run.Dir, "missing"))
	if err := os.WriteFile(filepath.Join(run.Dir, EvidenceDir), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := run.SaveEvidence(bundle, evidence.Private); err == nil {
		t.Fatal("the save did not fail")
	}
	kept, err := LoadBundle(run.Dir)
	if err != nil {
		t.Fatal(err)
	}
	if len(kept.Observations) != len(bundle.Observations) || len(kept.Observations.Of(evidence.KindLog).First().Log.Text) == 0 {
		t.Errorf("%d of %d observations were kept, or no log", len(kept.Observations), len(bundle.Observations))
	}
}
