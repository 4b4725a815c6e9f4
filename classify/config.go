package classify

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/diaglab/diaglab/classify/diagnosis"
	"github.com/diaglab/diaglab/evidence"
)

// Limit is the limit in force in one round of the config probe: the size that
// was served while the next was not. The pair is nil if there is no such size.
func Limit(round evidence.Observations) (limit int, pair evidence.Observations) {
	requests := round.Requests(evidence.RoleLimit)
	for _, within := range requests.Where(succeeded) {
		for _, past := range requests {
			if past.HTTP.Size == within.HTTP.Size+1 && past.HTTP.Status/100 == 4 {
				return within.HTTP.Size, evidence.Observations{within, past}
			}
		}
	}
	return 0, nil
}

func readConfig(b *evidence.Bundle) diagnosis.Diagnosis {
	all := b.Observations
	logs := all.Of(evidence.KindLog)
	clean := only(secretInLog(all) == nil, logs.First())
	proof := sound("The flag wins over the environment and that over the file, and no secret is in the output.")
	for round := 1; round <= 2; round++ {
		in := all.In(evidence.StepSettings).Round(round)
		given := in.Of(evidence.KindSettings).First()
		limit, pair := Limit(in)
		if given == nil || pair == nil {
			return lacking("the settings given and the limit in force, with the flag and without it")
		}
		source := "environment"
		if given.Settings.Flag != "" {
			source = "flag"
		}
		if want := cmp.Or(given.Settings.Flag, given.Settings.Environment); strconv.Itoa(limit) != want {
			return faulty(found(diagnosis.ConfigPrecedence, "The %s says %s, but the limit in force is %d.", source, want, limit).
				from(given).from(pair...).
				not(diagnosis.SecretInLog, "no secret is in the output", clean))
		}
		if round == 1 {
			proof.from(given).from(pair...).not(diagnosis.ConfigPrecedence, "the limit in force is the flag's", pair...)
		}
	}
	if len(logs) < len(all.Of(evidence.KindSettings)) {
		return lacking("the output of every instance")
	}
	return proof.from(clean).not(diagnosis.SecretInLog, "no secret is in the output", clean).healthy()
}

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
