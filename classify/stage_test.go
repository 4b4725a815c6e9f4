package classify_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/diaglab/diaglab/classify"
	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/classify/facts"
	"github.com/diaglab/diaglab/evidence/stacks/dumpfile"
	"github.com/diaglab/diaglab/internal/proc/proctest"
	terminal "github.com/diaglab/diaglab/internal/report/text"
)

var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "incidents"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", programs, "./testdata/incidents", "./testdata/asleep").CombinedOutput()
})

func command(t *testing.T, program string, arguments ...string) *exec.Cmd {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(programs, program), arguments...)
	cmd.Env = []string{"GOMAXPROCS=2"}
	return cmd
}

// incident is one real process's dumps, in the order in which they were taken.
type incident struct{ first, second, counted, protobuf, sigquit []byte }

func stage(t *testing.T, arguments ...string) incident {
	t.Helper()
	cmd := command(t, "incidents", arguments...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("%s: %v\n%s", arguments, cmd.Wait(), &stderr)
	}
	fetch := func(debug int) []byte {
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		reply, err := client.Get(fmt.Sprintf("http://%s/debug/pprof/goroutine?debug=%d", strings.TrimSpace(address), debug))
		check(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		check(t, err)
		return body
	}
	// Having printed the address, main may still be on its way to its last wait.
	proctest.Eventually(t, "main is parked", func() bool { return bytes.Contains(fetch(2), []byte("[chan receive]:\nmain.main(")) })
	in := incident{first: fetch(2), second: fetch(2), counted: fetch(1), protobuf: fetch(0)}
	check(t, cmd.Process.Signal(syscall.SIGQUIT))
	_ = cmd.Wait() // SIGQUIT always ends in status 2
	in.sigquit = stderr.Bytes()
	return in
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func analyze(t testing.TB, files ...[]byte) diagnosis.Analysis {
	t.Helper()
	var inputs []facts.Source
	for i, file := range files {
		dumps, err := dumpfile.Read(bytes.NewReader(file))
		check(t, err)
		for _, d := range dumps {
			inputs = append(inputs, facts.Source{ID: fmt.Sprint("dump", len(inputs)+1), File: fmt.Sprint("file", i+1), Dump: d})
		}
	}
	return classify.Dumps(inputs)
}

func text(t testing.TB, a diagnosis.Analysis) string {
	t.Helper()
	var b strings.Builder
	p := terminal.New(&b)
	p.Analysis(a)
	check(t, p.Err())
	return b.String()
}

var parkedHeader = regexp.MustCompile(`(?m)^(goroutine \d+ \[(?:chan|select|sync|sleep|IO)[^\]]*)\]:$`)

// aged is the dump as it would be had nothing woken for some minutes.
// The connection that asks for the dump may be caught at a lock of its own, where it could not stay.
func aged(dump []byte) (older []byte) {
	for goroutine := range bytes.SplitAfterSeq(dump, []byte("\n\n")) {
		if !bytes.Contains(goroutine, []byte("(*connReader).lock(")) {
			goroutine = parkedHeader.ReplaceAll(goroutine, []byte("$1, 7 minutes]:"))
		}
		older = append(older, goroutine...)
	}
	return older
}
