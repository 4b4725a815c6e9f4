package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/internal/exercise"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/text"
)

const maxCases = 500

// newCases is the flags of exercise new.
type newCases struct {
	database           databaseFlag
	seed               seedFlag
	count              int
	families, profiles []string
	key, out           string
	live, hard         bool
}

// madeCases is what exercise new prints. Served is set for a live case, which has no folder.
type madeCases struct {
	Batch string     `json:"batch"`
	Key   string     `json:"key"`
	Cases []madeCase `json:"cases"`
	*lab.Served
}

type madeCase struct {
	ID  string `json:"id"`
	Dir string `json:"dir,omitempty"`
	exercise.Briefing
}

func newCasesCommand() *cobra.Command {
	var f newCases
	cmd := &cobra.Command{
		Use:   "new",
		Short: "Make blind cases from real runs",
		Example: `  diaglab exercise new --profile A,B3
  diaglab exercise new --count 10 --key class.key.json --out class
  diaglab exercise new --hard --family B,D
  diaglab exercise new --live --family C`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().IntVar(&f.count, "count", 1, "how many cases to make")
	cmd.Flags().StringSliceVar(&f.families, "family", nil, "draw from these families, such as A,C")
	cmd.Flags().StringSliceVar(&f.profiles, "profile", nil, "draw from these faults, such as A,B3")
	cmd.Flags().StringVar(&f.key, "key", "", "write the key to this new file (default: in your state folder)")
	cmd.Flags().StringVar(&f.out, "out", "diaglab-cases", "the folder in which each case makes its own")
	cmd.Flags().BoolVar(&f.live, "live", false, "keep one hidden scenario running, to examine by hand")
	cmd.Flags().BoolVar(&f.hard, "hard", false, "add a red herring to each case, and a second fault to some")
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.RegisterFlagCompletionFunc("profile", completeProfiles)
	f.seed.addTo(cmd)
	f.database.addTo(cmd)
	return cmd
}

func (f *newCases) run(cmd *cobra.Command) error {
	switch {
	case f.count < 1 || f.count > maxCases:
		return fmt.Errorf("--count must be from 1 to %d", maxCases)
	case f.live && f.count > 1:
		return errors.New("--live runs one case at a time: leave --count out")
	}
	pool, err := exercise.Pool(f.families, f.profiles)
	if err != nil {
		return err
	}
	keyPath, err := f.keyPath()
	if err != nil {
		return err
	}
	seed, draw := f.seed.value(cmd), exercise.Draw
	if f.hard {
		draw = exercise.DrawHard
	}
	picks := draw(seed, f.count, pool)
	if f.live {
		return f.database.withLab(func(l *lab.Lab) error { return f.serve(cmd, l, seed, picks[0], keyPath) })
	}
	if err := os.MkdirAll(outFolder(f.out), 0o777); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	var batch *exercise.Batch
	err = f.database.withLab(func(l *lab.Lab) (err error) {
		defer progress("")
		batch, err = exercise.NewBatch(cmd.Context(), l, seed, picks, func(done int) { progress("%d of %d cases", done, f.count) })
		return err
	})
	if err != nil {
		return err
	}
	made := madeCases{Batch: batch.Key.Batch, Key: keyPath(batch.Key.Batch)}
	dirs, err := batch.Save(outFolder(f.out), made.Key)
	if err != nil {
		return err
	}
	for i, c := range batch.Cases {
		made.Cases = append(made.Cases, madeCase{c.ID, dirs[i], c.Briefing})
	}
	return show(cmd, made, func(p *text.Printer) { f.print(p, made) })
}

// keyPath says where a batch's key will go, having made sure that it can.
func (f *newCases) keyPath() (func(batch string) string, error) {
	if f.key != "" {
		if err := outsideBundles("--key", f.key); err != nil {
			return nil, err
		}
		return func(string) string { return f.key }, exercise.CheckKeyPath(f.key)
	}
	state, err := exercise.UserState()
	if err != nil {
		return nil, err
	}
	return state.KeyPath, state.Check()
}

// serve records the case first, since its hints come from a run of the probe.
func (f *newCases) serve(cmd *cobra.Command, l *lab.Lab, seed uint64, pick exercise.Pick, keyPath func(string) string) error {
	batch, err := exercise.NewBatch(cmd.Context(), l, seed, []exercise.Pick{pick}, func(int) {})
	if err != nil {
		return err
	}
	batch.Key.Cases[0].Live = true
	c := batch.Cases[0]
	return l.Serve(cmd.Context(), pick.Scenario, lab.Options{Disguise: pick.Disguise}, func(served lab.Served) error {
		made := madeCases{c.Batch, keyPath(c.Batch), []madeCase{{ID: c.ID, Briefing: c.Briefing}}, &served}
		if err := batch.Key.Save(made.Key); err != nil {
			return err
		}
		return show(cmd, made, func(p *text.Printer) {
			printBriefing(p, made.Cases[0], c.Background)
			printServed(p, served)
			f.printNext(p, c.ID, "")
		})
	})
}

func (f *newCases) print(p *text.Printer, made madeCases) {
	if c := made.Cases[0]; len(made.Cases) == 1 {
		printBriefing(p, c, c.Background+" "+c.Probe)
		p.Heading("The evidence")
		p.Line("  %s\n  %s", p.In(text.Code, filepath.Join(c.Dir, exercise.PageFile)), p.In(text.Code, filepath.Join(c.Dir, record.EvidenceDir)))
		f.printNext(p, c.ID, " --evidence o1,o2")
		return
	}
	var rows [][]string
	for _, c := range made.Cases {
		rows = append(rows, []string{p.In(text.Code, filepath.Join(c.Dir, exercise.PageFile)), c.Symptom})
	}
	p.Table("", rows)
	p.Line("\nHand out the folders. Keep the key, %s, to yourself.", p.In(text.Code, made.Key))
	p.Try("diaglab exercise grade ANSWER_FOLDER" + f.keyOption())
}

func printBriefing(p *text.Printer, c madeCase, story string) {
	p.Line("%s: %s", p.In(text.Strong, "Case "+c.ID), c.Symptom)
	p.Wrap("  ", text.Plain, story)
	if c.Hard {
		p.Wrap("  ", text.Plain, "This is a hard case. It may have two causes, one or none, and something in it only looks wrong. Each wrong cause that you name cancels a right one.")
	}
	p.Heading("The choices")
	var rows [][]string
	for _, choice := range c.Choices {
		rows = append(rows, []string{choice.Cause, p.In(text.Faint, choice.Means)})
	}
	p.Table("  ", rows)
}

func (f *newCases) printNext(p *text.Printer, id, citing string) {
	p.Heading("Then answer, or pay for a hint")
	p.Line("  %s", p.In(text.Code, "diaglab exercise answer "+id+" --cause CAUSE"+citing+f.keyOption()))
	p.Line("  %s", p.In(text.Code, "diaglab exercise hint "+id+f.keyOption()))
}

func (f *newCases) keyOption() string {
	if f.key == "" {
		return ""
	}
	return " --key " + text.Quote(f.key)
}
