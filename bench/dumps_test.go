package bench_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/diaglab/diaglab/evidence/stacks/golang/dumptest"
)

func writeDump(b *testing.B, dir string, goroutines int, kind string, write func(io.Writer, int, uint64) error) string {
	b.Helper()
	name := fmt.Sprintf("%d-%s", goroutines, kind)
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriter(file)
	if err := errors.Join(write(w, goroutines, 2027), w.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return name
}

func BenchmarkDump(b *testing.B) {
	dir := b.TempDir()
	for _, goroutines := range []int{100, 100_000, 1_000_000} {
		each(b, dir, "classify "+writeDump(b, dir, goroutines, "goroutines", dumptest.Write))
	}
	each(b, dir, "classify "+writeDump(b, dir, 100_000, "distinct-stacks", dumptest.WriteDeep))
}

// BenchmarkAgainstPanicparse runs pp once, since it takes so long, on the same file.
func BenchmarkAgainstPanicparse(b *testing.B) {
	pp, err := install("github.com/maruel/panicparse/v2/cmd/pp@v2.5.0")
	if err != nil {
		b.Fatal(err)
	}
	dir := b.TempDir()
	dump := filepath.Join(dir, writeDump(b, dir, 100_000, "goroutines", dumptest.Write))
	theirs := run(b, exec.Command(pp, dump))
	measure(b, func() *exec.Cmd { return command(b, dir, "classify", dump) })
	b.ReportMetric(theirs.took.Seconds()*1000, "pp-ms")
	b.ReportMetric(theirs.megabytes, "pp-MB")
	b.ReportMetric(theirs.took.Seconds()*float64(b.N)/b.Elapsed().Seconds(), "times-as-fast")
}
