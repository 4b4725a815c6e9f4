// Package config is family F: something is wrong with how it takes its settings.
package config

import (
	"crypto/rand"
	"embed"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/faults/measure"
	"github.com/diaglab/diaglab/internal/disguise"
	"github.com/diaglab/diaglab/internal/service"
)

//go:embed *.go
var source embed.FS

// Family is the faults in handling settings.
var Family = &fault.Family{
	Letter:  "F",
	Probe:   evidence.Config,
	Symptom: "something is wrong with how it takes its settings",
	Source:  source,
	Module:  module,
	Faults:  []*fault.Fault{wrongOrder, loggedSecret},
	Declare: func(t *target.Target, spec service.Spec) {
		t.Database = target.OwnSchema
		t.Vars = []target.Var{{Name: tokenVariable, Value: rand.Text()}}
		t.Env = map[string]string{tokenVariable: "${" + tokenVariable + "}"}
		t.Limit = &target.Limit{
			Request: target.Request{Method: http.MethodGet, Path: spec.Disguise.Names().Items + "?count=${SIZE}"},
			File:    settingsFile, Content: `{"limit": ${LIMIT}}`, Variable: limitVariable, Flag: "-limit",
		}
	},
	ByHand: func(n disguise.Names) []fault.Command {
		return []fault.Command{
			{Shows: "the limit in force, given 10 in the file, 20 in the environment and 30 as a flag", Line: fmt.Sprintf(
				`for n in 10 20 30 31; do curl -s -o /dev/null -w "$n: %%{http_code}\n" "$URL%s?count=$n"; done`, n.Items)},
			fault.Log,
		}
	},
	Expect: []fault.Expectation{
		fault.Both(limitInForce("the limit with no flag", 2), "20"),
		fault.Both(measure.Last("with the variable empty", measure.InRound(evidence.StepSettings, 3), evidence.KindExit,
			func(o *evidence.Observation) string { return o.Exit.String() }), "exited with 1"),
		fault.Both(measure.Logged("the refusal names the variable", 3, limitVariable), "yes"),
		// The settings file is the driver's, not a leftover.
		fault.Both(measure.FilesLeft, "1"),
	},
}

var flagLimit = limitInForce("the limit with all three", 1)

// limitInForce reads the largest size that was served.
func limitInForce(name string, round int) measure.Measure {
	served := func(all evidence.Observations) evidence.Observations {
		return all.In(evidence.StepSettings).Round(round).Requests(evidence.RoleLimit).Succeeded()
	}
	return measure.Last(name, served, evidence.KindHTTP, func(o *evidence.Observation) int { return o.HTTP.Size })
}

var tokenInOutput = measure.Last("the token is in its output", func(all evidence.Observations) evidence.Observations { return all.On(1) },
	evidence.KindLog, func(o *evidence.Observation) string {
		found := slices.ContainsFunc(o.Log.Secrets, func(s evidence.Secret) bool { return s.Name == tokenVariable })
		return measure.YesNo(found && strings.Contains(string(o.Log.Text), "[secret "+tokenVariable+"]"))
	})
