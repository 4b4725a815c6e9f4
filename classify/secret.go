package classify

import (
	"fmt"
	"strconv"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// secretInLog is the one finding that rests on what a service says of itself.
func secretInLog(all evidence.Observations) *claim {
	log := all.Where(func(o *evidence.Observation) bool { return o.Log != nil && len(o.Log.Secrets) > 0 }).First()
	if log == nil {
		return nil
	}
	c := found(diagnosis.SecretInLog, "The service printed a secret that it was given. The bundle has it masked.")
	for _, secret := range log.Log.Secrets {
		c.cite(diagnosis.Citation{ID: log.ID, File: log.Log.File, Line: secret.Line, Says: fmt.Sprintf("the output has the value of %s", secret.Name)})
	}
	first := all.In(evidence.StepSettings).Round(1)
	if given := first.Of(evidence.KindSettings).First(); given != nil {
		if limit, pair := Limit(first); strconv.Itoa(limit) == given.Settings.Flag {
			c.not(diagnosis.ConfigPrecedence, "the limit in force is the flag's", pair...)
		}
	}
	return c
}
