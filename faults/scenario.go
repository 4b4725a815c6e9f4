package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/service"
)

// childArgument makes the binary a service. Which one, it learns over its pipe.
const childArgument = "__service"

// parting is how long a service with nothing to finish gets to stop. It needs a few milliseconds.
const parting = 450 * time.Millisecond

// Scenario is one twin of one fault.
type Scenario struct {
	Entry
	Variant fault.Variant
	// Also is a second fault of the family, which is there or is mended together with the first.
	Also *fault.Fault
	// Herring is something harmless that looks like a fault.
	Herring service.Herring
}

// Scenarios lists both twins of each fault, the buggy one first.
func Scenarios(entries []Entry) []Scenario {
	var all []Scenario
	for _, e := range entries {
		all = append(all, Scenario{Entry: e, Variant: fault.Buggy}, Scenario{Entry: e, Variant: fault.Fixed})
	}
	return all
}

func (s Scenario) String() string {
	name := s.Profile
	if s.Also != nil {
		name += "+" + s.Also.Profile
	}
	return strings.TrimSpace(name + " " + string(s.Variant) + " " + string(s.Herring))
}

// Other is the scenario's twin.
func (s Scenario) Other() Scenario {
	if s.Variant == fault.Buggy {
		s.Variant = fault.Fixed
	} else {
		s.Variant = fault.Buggy
	}
	return s
}

// Answer is the diagnosis that the scenario must get: its causes in the order of the alphabet, or "healthy".
func (s Scenario) Answer() string {
	d := diagnosis.Diagnosis{Verdict: diagnosis.Healthy}
	for _, f := range s.Present() {
		d.Findings = append(d.Findings, diagnosis.Finding{Cause: f.Cause})
	}
	return d.Answer()
}

// Target describes the scenario's service to the driver. The spec's faults,
// variant and herring are filled in here.
func (s Scenario) Target(spec service.Spec) (*target.Target, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	spec.Profile, spec.Variant, spec.Herring = s.Profile, string(s.Variant), s.Herring
	if s.Also != nil {
		spec.Also = s.Also.Profile
	}
	told, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	const admin = "http://127.0.0.1:${ADMIN_PORT}"
	t := &target.Target{
		Dir: "/", Start: []string{self, childArgument}, Stdin: string(told), StartTimeout: 10*time.Second + spec.Hold,
		Pprof: admin + "/debug/pprof", Counters: admin + "/debug/vars", Rescue: admin + "/rescue",
		Health:        target.Request{Method: http.MethodGet, Path: spec.Disguise.Names().Health},
		HealthTimeout: time.Second, Instances: 2,
		Grace: spec.Grace(), Parting: spec.Scaled(parting), KeepBodies: true,
	}
	if spec.Disguise != 0 {
		t.Counters = "" // their names read like the answer
	}
	// In disguise a whole family starts the same dependencies, lest they give the fault away.
	if s.Database || spec.Disguise != 0 && slices.ContainsFunc(s.Family.Faults, func(f *fault.Fault) bool { return f.Database }) {
		t.Database = target.OwnSchema
	}
	s.Family.Declare(t, spec)
	if adjust := s.running().Adjust; adjust != nil {
		adjust(t, spec)
	}
	return t, nil
}

// Expectations lists what the evidence of the fault's twins must show: the
// family's, the fault's own, and a clean ending unless those say otherwise.
func (e Entry) Expectations(hasDatabase bool) []fault.Expectation {
	ending := []fault.Expectation{
		fault.Both(measure.Stop, "exit 143"), fault.Both(measure.ClosingLine, "yes"), fault.Both(measure.FilesLeft, "0"),
	}
	if e.Killed {
		ending[0].Buggy, ending[1].Buggy, ending[2].Buggy = "SIGKILL", "no", ""
	}
	if hasDatabase {
		ending = append(ending, fault.Both(measure.SessionsLeft, "0"))
	}
	all := slices.Concat(e.Family.Expect, e.Expect)
	for _, last := range ending {
		if !slices.ContainsFunc(all, func(own fault.Expectation) bool { return own.Name == last.Name }) {
			all = append(all, last)
		}
	}
	return all
}

// ServeIfChild turns the process into a scenario's service, never to return, if
// it was started as one. Call it first in main, and in TestMain.
func ServeIfChild() {
	if len(os.Args) < 2 || os.Args[1] != childArgument {
		return
	}
	var spec service.Spec
	err := json.NewDecoder(os.Stdin).Decode(&spec)
	s := Scenario{Variant: fault.Variant(spec.Variant)}
	if err == nil {
		s.Entry, err = Find(spec.Profile)
	}
	if err == nil {
		s, err = s.With(spec.Also)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "no scenario on standard input; use diaglab serve:", err)
		os.Exit(2)
	}
	os.Exit(service.New(spec, os.Args[2:]).Run(s.running().Setup))
}
