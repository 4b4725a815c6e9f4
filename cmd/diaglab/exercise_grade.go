package main

import (
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/internal/exercise"
	"github.com/diaglab/diaglab/internal/report/text"
)

func gradeCommand() *cobra.Command {
	var (
		key   keyFlag
		asCSV bool
	)
	cmd := &cobra.Command{
		Use:   "grade ANSWERS...",
		Short: "Turn a class's answer files, or folders of them, into a table or CSV",
		Example: `  diaglab exercise grade answers --key class.key.json
  diaglab exercise grade answers --key class.key.json --csv > grades.csv`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if asJSON(cmd) && asCSV {
				return errors.New("choose --csv or --json, not both")
			}
			sheets, others, err := exercise.LoadSheets(paths)
			for _, path := range others {
				cmd.PrintErrln("diaglab: passed over", text.Clean(path)+": it is not an answer file")
			}
			if err != nil {
				return err
			}
			k, err := key.load(sheets[0].Batch)
			if err != nil {
				return err
			}
			book, err := k.Grade(sheets)
			if err != nil {
				return err
			}
			for _, path := range book.Superseded {
				cmd.PrintErrln("diaglab: passed over", text.Clean(path)+": that learner has another answer to the case, saved no earlier")
			}
			for _, names := range book.Namesakes {
				cmd.PrintErrln("diaglab:", text.Clean(strings.Join(names, " and ")), "differ only in accents, and have a row each: if they are one learner, spell the name alike in the answer files")
			}
			if asCSV {
				return book.WriteCSV(cmd.OutOrStdout())
			}
			return show(cmd, book, func(p *text.Printer) { printGradebook(p, book) })
		},
	}
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV, for a spreadsheet")
	key.addTo(cmd)
	return cmd
}

func printGradebook(p *text.Printer, book *exercise.Gradebook) {
	rows := book.Rows()
	for i, row := range rows {
		for j, cell := range row {
			if row[j] = p.In(text.Plain, cell); i == 0 {
				row[j] = p.In(text.Strong, strings.TrimPrefix(cell, book.Batch+"-"))
			}
		}
	}
	p.Line("Batch %s", p.In(text.Plain, book.Batch))
	p.Table("", rows)
}
