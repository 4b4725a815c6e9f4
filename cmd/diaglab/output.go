package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/report/junit"
	"github.com/diaglab/diaglab/internal/report/text"
)

// show prints a command's result: the value under --json, and otherwise what asText writes.
func show[T any](cmd *cobra.Command, value T, asText func(*text.Printer)) error {
	return showOn(text.New(cmd.OutOrStdout()), cmd, value, asText)
}

// showOn is show for a printer that may have begun. A reader that has left, as head does, is no error and leaves the exit status as it is.
func showOn[T any](p *text.Printer, cmd *cobra.Command, value T, asText func(*text.Printer)) (err error) {
	defer func() {
		if errors.Is(err, syscall.EPIPE) {
			err = nil
		}
	}()
	if asJSON(cmd) {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	asText(p)
	return p.Err()
}

func asJSON(cmd *cobra.Command) bool {
	set, _ := cmd.Flags().GetBool("json")
	return set
}

// progress keeps one line up to date on stderr, on a terminal only. With no text it clears the line.
func progress(format string, args ...any) {
	if text.IsTerminal(os.Stderr) {
		fmt.Fprintf(os.Stderr, "\r\x1b[K"+format, args...)
	}
}

// junitFlag is --junit.
type junitFlag struct {
	path  string
	began time.Time
}

func (f *junitFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "junit", "", "also write the results to this file as JUnit XML")
}

// begin empties the file at once: a bad path then fails before the runs, and an
// old result is never taken for this one's.
func (f *junitFlag) begin() error {
	f.began = time.Now()
	return f.write(nil)
}

func (f *junitFlag) end(cmd *cobra.Command, runs []*record.Run, skips []record.Skip, stopped error) error {
	if f.path == "" {
		return nil
	}
	xml, err := junit.Render(cmd.Name(), runs, skips, time.Since(f.began).Seconds(), stopped)
	if err != nil {
		return err
	}
	return f.write(xml)
}

func (f *junitFlag) write(content []byte) error {
	if f.path == "" {
		return nil
	}
	return outputFile{"--junit", f.path, "a JUnit file", junit.IsOurs}.write(content, 0o666)
}

const keptInPrefix = "\nwhat was gathered is in "

// keptIn says where the evidence of a run that could not finish is.
func keptIn(err error, runs ...*record.Run) error {
	for _, run := range runs {
		if err != nil && run != nil && run.Status == record.Incomplete && run.Dir != "" {
			return fmt.Errorf("%w%s%s", err, keptInPrefix, run.Dir)
		}
	}
	return err
}
