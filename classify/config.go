package classify

import (
	"cmp"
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
