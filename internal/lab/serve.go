package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/diaglab/diaglab/driver/harness"
	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/faults/fault"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/service"
)

// Served is a running scenario, for someone to examine by hand.
type Served struct {
	// Variables are those that the commands use, in the order to show them.
	Variables []Variable `json:"variables"`
	// Commands provoke the symptom. They are the same for every fault of a family.
	Commands []fault.Command `json:"commands"`
}

// Variable is a shell variable with its value.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Serve starts a scenario, calls ready, and keeps it and its database until ctx
// ends, even if the service stops first. Options.Out is not used.
func (l *Lab) Serve(ctx context.Context, s faults.Scenario, options Options, ready func(Served) error) error {
	spec := service.Spec{Hold: cmp.Or(options.Hold, s.Family.HoldByHand), ByHand: true, Disguise: options.Disguise}
	t, err := s.Target(spec)
	if err != nil {
		return err
	}
	h := harness.New(ctx, t, l.Postgres)
	h.Stub.ByHand()
	var start harness.Options
	if t.Limit != nil {
		start = probe.WithSettings(t.Limit, probe.AllThreeSettings)
	}
	start.Unwatched = true
	instances := []*harness.Instance{h.Launch(start)}
	if t.Write != nil && t.Write.Instances > 1 {
		instances = append(instances, h.Launch(start))
	}
	if h.Err() == nil {
		// With no $DB, psql would go to the user's own default database.
		commands := slices.DeleteFunc(s.Family.ByHand(spec.Disguise.Names()), func(c fault.Command) bool {
			return h.DB == nil && strings.Contains(c.Line, "$DB")
		})
		h.Fail(ready(Served{l.variables(h, instances), commands}))
	}
	<-h.Done()
	if _, err := h.Close(""); !errors.Is(err, context.Cause(ctx)) {
		return err
	}
	return nil
}

func (l *Lab) variables(h *harness.Harness, instances []*harness.Instance) []Variable {
	in := instances[0]
	variables := []Variable{{"URL", "http://" + in.Address()}}
	if len(instances) > 1 {
		variables = append(variables, Variable{"URL2", "http://" + instances[1].Address()})
	}
	variables = append(variables,
		Variable{"PPROF", in.Expand(h.Target.Pprof)}, Variable{"UPSTREAM", h.Stub.URL}, Variable{"PID", fmt.Sprint(in.PID())},
		Variable{"TMP", in.Expand("${TMPDIR}")}, Variable{"LOG", in.OutputFile()})
	if h.DB == nil {
		return variables
	}
	// The private cluster's password ends with this run. A given server's is not ours to print.
	db := in.Expand("${DATABASE_URL}")
	if l.databaseURL != "" {
		db = postgres.Redact(db)
	}
	return append(variables, Variable{"DB", db})
}
