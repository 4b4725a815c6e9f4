package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/driver/target"
	"github.com/diaglab/diaglab/evidence"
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

// showStage shows a stage of a check, with a bar if it has trials.
func showStage(stage string, done, total int) {
	if total == 0 {
		progress("%s", stage)
		return
	}
	filled := barWidth * done / total
	progress("%s  %s%s  %s left", stage, strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), evidence.Plural(total-done, "trial"))
}
