package rules

import (
	"github.com/diaglab/diaglab/classify/promises"
	"github.com/diaglab/diaglab/evidence"
)

// ConfigPrecedence shows as a limit in force that is not the one that should win.
const ConfigPrecedence = promises.ConfigPrecedence

var configPrecedence = &Rule{
	Cause:    ConfigPrecedence,
	Doc:      "The wrong source of a setting wins.",
	Repair:   "Apply the file first, then the environment, then the flags.",
	Explains: symptoms(promises.WrongSetting),
	Prove: func(p *Pass) *Finding {
		return p.narrow().Nor(SecretInLog, noSecret, p.Observations.Of(evidence.KindLog).First().If(p.breach(promises.SecretPrinted) == nil))
	},
	Absent: Absence{evidence.Config, "the limit in force is the flag's", func(p *Pass) shown { return p.Config[0].Shown }},
}
