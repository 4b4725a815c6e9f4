package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// SecretInLog is proved by the log alone, whatever else the run showed.
const SecretInLog = promises.SecretInLog

var secretInLog = &Rule{
	Cause:    SecretInLog,
	Doc:      "A secret is written to the output.",
	Repair:   "Log a list of chosen fields, never the whole configuration or a query's parameters, and rotate the secret.",
	Explains: symptoms(promises.SecretPrinted),
	Prove: func(p *Pass) *Finding {
		f := p.narrow()
		if c := p.Config; c != nil && c[0].InForce == c[0].Want {
			f.Nor(ConfigPrecedence, "the limit in force is the flag's", c[0].Shown...)
		}
		return f
	},
	Absent: Absence{evidence.Config, noSecret, func(p *Pass) shown { return shown{p.Observations.Of(evidence.KindLog).First()} }},
}

const noSecret = "no secret is in the output"
