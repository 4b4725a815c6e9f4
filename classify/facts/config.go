package facts

import (
	"cmp"
	"strconv"

	"github.com/diaglab/diaglab/evidence"
)

// Config is what the config probe shows: a Limit for each start that was given a valid one.
type Config []Limit

// Limit is the limit that should win in one start, and the one in force.
type Limit struct {
	Given *evidence.Observation
	// Source names the place that should win, and Want is what it says.
	Source, Want string
	InForce      string
	// Shown is the size that was served, and the next, which was not.
	Shown evidence.Observations
}

func readConfig(all evidence.Observations) (Config, *Doubt) {
	var c Config
	for _, given := range all.Of(evidence.KindSettings) {
		l := Limit{Given: given, Source: "environment", Want: cmp.Or(given.Settings.Flag, given.Settings.Environment)}
		if given.Settings.Flag != "" {
			l.Source = "flag"
		}
		requests := all.On(given.Instance).Requests(evidence.RoleLimit)
		for _, within := range requests.Succeeded() {
			if past := requests.Where(func(o *evidence.Observation) bool { return o.HTTP.Size == within.HTTP.Size+1 && o.HTTP.Status/100 == 4 }); past != nil {
				l.InForce, l.Shown = strconv.Itoa(within.HTTP.Size), evidence.Observations{within, past[0]}
			}
		}
		if l.Want != "" && l.Shown != nil {
			c = append(c, l)
		}
	}
	if len(c) < 2 {
		return nil, Lacking("the settings given and the limit in force, with the flag and without it")
	}
	return c, nil
}
