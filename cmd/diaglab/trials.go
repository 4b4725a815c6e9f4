package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/report/text"
)

const (
	maxTimes = 1000
	barWidth = 24
)

// trialFlags are --trial, --jobs and --shard.
type trialFlags struct {
	trial, shard string
	jobs         int
}

func (f *trialFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.trial, "trial", "", "run only the trial with this id, on a fresh process and database")
	cmd.Flags().IntVar(&f.jobs, "jobs", 0, "copies of the service that sweep and race may run at once")
	cmd.Flags().StringVar(&f.shard, "shard", "", "run one part of the work, such as 2/4")
	cmd.MarkFlagsMutuallyExclusive("trial", "shard")
	cmd.MarkFlagsMutuallyExclusive("trial", "probe")
}

func (f *trialFlags) search(cmd *cobra.Command) (target.Search, error) {
	s := target.Search{Jobs: f.jobs}
	if cmd.Flags().Changed("jobs") && (f.jobs < 1 || f.jobs > maxJobs) {
		return s, fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
	}
	if cmd.Flags().Changed("shard") {
		if _, _ = fmt.Sscanf(f.shard, "%d/%d", &s.Shard, &s.Shards); f.shard != fmt.Sprint(s.Shard, "/", s.Shards) || s.Shard < 1 || s.Shard > s.Shards {
			return s, fmt.Errorf("--shard %q is not a part and a number of parts, such as 2/4; the first is 1", f.shard)
		}
	}
	if cmd.Flags().Changed("trial") {
		script, ok := evidence.ParseScript(strings.TrimSpace(f.trial))
		if !ok || script.Times > maxTimes {
			return s, fmt.Errorf("--trial %q is not the id of a trial, such as order/fail/3; a finding gives its own", f.trial)
		}
		s.Only = &script
	}
	return s, nil
}

// logEvery is how often a long check says how far it is, where there is no terminal for a bar.
const logEvery = 30 * time.Second

// stageShower shows each stage of a check, with a bar if it has trials.
func stageShower() func(stage string, done, total int) {
	var mu sync.Mutex
	logged := time.Now()
	return func(stage string, done, total int) {
		mu.Lock()
		defer mu.Unlock()
		if total > 0 {
			filled := barWidth * done / total
			stage = fmt.Sprintf("%s  %s%s  %s left", stage, strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), evidence.Plural(total-done, "trial"))
		}
		if progress("%s", stage); !text.IsTerminal(os.Stderr) && time.Since(logged) > logEvery {
			logged = time.Now()
			fmt.Fprintln(os.Stderr, "now at", stage)
		}
	}
}

// warnOnce passes over a warning whose first line has been shown, since each probe may come upon the same.
func warnOnce() func(string) {
	var shown sync.Map
	return func(warning string) {
		first, _, _ := strings.Cut(warning, "\n")
		if _, again := shown.LoadOrStore(first, true); !again {
			progress("")
			fmt.Fprintln(os.Stderr, "diaglab:", text.Clean(warning))
		}
	}
}
