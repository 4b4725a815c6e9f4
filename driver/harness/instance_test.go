package harness

import (
	"bytes"
	"maps"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
)

func TestWarmHasEveryWorkerAnswer(t *testing.T) {
	described := testTarget()
	described.Start = serveCommand("master", "${PORT}")
	h, in := start(t, described)
	answered := slices.Compact(slices.Sorted(strings.Lines(readEnds(in.output))))
	if len(answered) != 3 || in.Workers() != 3 {
		t.Errorf("%d workers, and these answered: %q", in.Workers(), answered)
	}
	if bundle, _ := finish(h); len(bundle.Observations.Of(evidence.KindHTTP)) != 1 {
		t.Error("the warm-up was kept")
	}
}

func TestWarmSendsNothingToASingleServer(t *testing.T) {
	for name, wrapper := range map[string][]string{"alone": nil, "in a shell": {"sh", "-c", `"$@"; exit $?`, "sh"}} {
		described := testTarget()
		described.Start = append(wrapper, described.Start...)
		if _, in := start(t, described); strings.Count(readEnds(in.output), "health from") != 1 || in.Workers() != 1 {
			t.Errorf("%s: %d workers, and this output:\n%s", name, in.Workers(), readEnds(in.output))
		}
	}
}

func TestTerminateSendsTheTargetsSignal(t *testing.T) {
	for signal, want := range map[syscall.Signal]string{0: "SIGTERM", syscall.SIGHUP: "SIGHUP"} {
		described := testTarget()
		described.StopSignal, described.Parting = signal, patience
		h, _ := start(t, described)
		h.End()
		bundle, err := finish(h)
		if err != nil {
			t.Fatal(err)
		}
		event, exit := bundle.Observations.Events(evidence.Terminated).First(), bundle.Observations.Of(evidence.KindExit).First().Exit
		if !strings.HasPrefix(event.Describe(), want) || (event.Event.Signal == "") != (signal == 0) || exit.Signal != want || exit.Unasked {
			t.Errorf("%s, then %+v; want %s", event.Describe(), exit, want)
		}
	}
}

func TestChildrenShowsAnUnreapedChild(t *testing.T) {
	h, in := start(t, testTarget())
	in.Ask(get("/zombie"), patience)
	var list []evidence.Process
	await(t, h, "an unreaped child", func() bool {
		list = in.Children().Processes.List
		return slices.ContainsFunc(list, func(p evidence.Process) bool { return p.Unreaped })
	})
	main := list[slices.IndexFunc(list, func(p evidence.Process) bool { return p.Main })]
	if len(list) != 2 || main.Unreaped || runtime.GOOS == "linux" && main.Threads < 2 {
		t.Errorf("got %+v", list)
	}
}

func TestACrashIsEvidence(t *testing.T) {
	h, in := start(t, testTarget())
	waiting := in.Send(upload("/echo"))
	await(t, h, "the handler", printed(in, "reading the body"))
	in.Ask(get("/crash"), patience)
	waiting.Await(patience)
	h.Pause(patience, nil)
	in.Ask(get("/too-late"), patience)
	h.End()
	bundle, err := finish(h)
	if err != nil || !bundle.Complete {
		t.Fatal(err)
	}
	all := bundle.Observations
	if exits := all.Of(evidence.KindExit); len(exits) != 1 || *exits[0].Exit != (evidence.Exit{Code: 1, Unasked: true}) {
		t.Errorf("the exits are %v", exits)
	}
	outcomes := map[string]evidence.Outcome{}
	for _, o := range all.Of(evidence.KindHTTP) {
		outcomes[o.HTTP.Path] = o.HTTP.Outcome
	}
	if want := (map[string]evidence.Outcome{"/": evidence.Replied, "/echo": evidence.Dropped, "/crash": evidence.Dropped}); !maps.Equal(outcomes, want) {
		t.Errorf("the exchanges are %v", outcomes)
	}
	if log := all.Of(evidence.KindLog).First().Log.Text; !bytes.Contains(log, []byte("last words")) {
		t.Errorf("the log is %q", log)
	}
}

func TestADeathThatProvesNothingIsAnError(t *testing.T) {
	h, in := start(t, testTarget())
	if err := in.process.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	wantError(t, h, "SIGKILL")

	neverHealthy := testTarget()
	neverHealthy.Health.Path = "/crash"
	h = newHarness(t, neverHealthy)
	h.Start()
	wantError(t, h, "exit status 1", "last words")
}

func TestAPublicVariableIsNeitherMaskedNorALeak(t *testing.T) {
	t.Setenv("STORE_OF_THE_TEST", "store-4711-north")
	described := testTarget()
	described.Vars = []target.Var{{Name: "STORE", Value: "store-4711-north", Public: true}, {Name: "PASS", Value: "pass-0815-south"}}
	described.Start = append([]string{"sh", "-c", `echo ${STORE} ${PASS}; exec "$@"`, "sh"}, described.Start...)
	h, _ := start(t, described)
	bundle, _ := finish(h)
	log := bundle.Observations.Of(evidence.KindLog).First().Log
	if !bytes.HasPrefix(log.Text, []byte("store-4711-north [secret PASS]\n")) || !slices.Equal(log.Secrets, []evidence.Secret{{Name: "PASS", Line: 1}}) {
		t.Errorf("%s\n%v", log.Text, log.Secrets)
	}
}
