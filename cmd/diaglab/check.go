package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/driver/probe"
	"github.com/diaglab/diaglab/evidence"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/checkfile"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/text"
)

func checkCommand() *cobra.Command {
	var checkProbes []string
	for _, p := range probe.All {
		if p.Name != evidence.Config {
			checkProbes = append(checkProbes, string(p.Name))
		}
	}
	var (
		probes   []string
		starter  initFlags
		database databaseFlag
		xml      junitFlag
		trials   trialFlags
		out      string
	)
	cmd := &cobra.Command{
		Use:   "check [diaglab.yaml]",
		Short: "Run the probes on your own service",
		Example: `  diaglab check --init
  diaglab check
  diaglab check api/diaglab.yaml --probe starve,retry --junit results.xml
  diaglab check --shard 2/4
  diaglab check --trial order/fail/3`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := cmp.Or(append(args, ".")...)
			if starter.given() {
				return starter.write(cmd, path)
			}
			search, err := trials.search(cmd)
			if err != nil {
				return err
			}
			search.Warn = warnOnce()
			options := lab.CheckOptions{Out: outFolder(out), Progress: stageShower(), Search: search}
			for _, name := range probes {
				p, ok := probe.Named(evidence.Probe(strings.ToLower(strings.TrimSpace(name))))
				if !ok {
					return fmt.Errorf("unknown probe %q: choose from %s", name, strings.Join(checkProbes, ", "))
				}
				options.Probes = append(options.Probes, p.Name)
			}
			if err := xml.begin(); err != nil {
				return err
			}
			result, printer := &record.Check{}, text.New(cmd.OutOrStdout())
			options.Ended = func(sofar *record.Check) {
				sofar.Probes[len(sofar.Probes)-1].Command = text.Command(append([]string{"diaglab", "check"}, args...)...)
				if progress(""); !asJSON(cmd) {
					printer.Probes(sofar)
				}
			}
			file, err := checkfile.Load(path)
			if err == nil {
				err = database.withLab(func(l *lab.Lab) (err error) {
					result, err = l.Check(cmd.Context(), file, options)
					return err
				})
			}
			progress("")
			if err := cmp.Or(keptIn(err, result.Probes...), xml.end(cmd, result.Probes, result.Skipped, err)); err != nil {
				return err
			}
			return cmp.Or(showOn(printer, cmd, result, func(p *text.Printer) { p.Check(result) }), exitFor(record.Worst(result.Probes)))
		},
	}
	starter.addTo(cmd)
	cmd.Flags().StringSliceVar(&probes, "probe", nil, "only these, of "+strings.Join(checkProbes, ", "))
	_ = cmd.RegisterFlagCompletionFunc("probe", cobra.FixedCompletions(checkProbes, cobra.ShellCompDirectiveNoFileComp))
	trials.addTo(cmd)
	database.addTo(cmd)
	xml.addTo(cmd)
	addOutFlag(cmd, &out)
	return cmd
}
