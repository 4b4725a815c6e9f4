// Command diaglab is a fault-injection diagnosis lab: it makes a real process
// misbehave, watches it from outside, and reasons from what it saw.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/faults"
	"github.com/diaglab/diaglab/internal/lab/record"
	"github.com/diaglab/diaglab/internal/postgres"
	"github.com/diaglab/diaglab/internal/report/text"
)

// The exit statuses, on which scripts depend.
const (
	exitFailed       = 1
	exitUnusable     = 2
	exitInconclusive = 3
	exitInterrupted  = 130
)

// version is set by the release build.
var version string

var errInterrupted = errors.New("interrupted")

// exitStatus ends a command that has already said what it found.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func exitFor(status record.Status) error {
	switch status {
	case record.Passed:
		return nil
	case record.Failed:
		return exitStatus(exitFailed)
	}
	return exitStatus(exitInconclusive)
}

func main() {
	faults.ServeIfChild()
	postgres.ScrubEnvironment()
	os.Exit(execute())
}

// echo is how soon after a signal another counts as the same.
const echo = 50 * time.Millisecond

func execute() int {
	ctx, interrupt := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed pipe must end in an error and a clean-up, not in sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-signals
		interrupt(errInterrupted)
		// The command timeout signals first its child and then the child's group, which is one request to stop.
		first := time.Now()
		for <-signals; time.Since(first) < echo; {
			<-signals
		}
		os.Exit(exitInterrupted) // the watchers end our children, and the next run sweeps up
	}()

	err := rootCommand().ExecuteContext(ctx)
	status, said := errors.AsType[exitStatus](err)
	switch {
	case err == nil, said:
		return int(status)
	case ctx.Err() != nil:
		// Whatever failed first, the interruption was its cause.
		_, kept, _ := strings.Cut(err.Error(), keptInPrefix)
		fmt.Fprintln(os.Stderr, "diaglab:", text.Clean(strings.TrimSuffix(errInterrupted.Error()+keptInPrefix+kept, keptInPrefix)))
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, "diaglab:", text.Clean(err.Error()))
	return exitUnusable
}

func rootCommand() *cobra.Command {
	cobra.EnableCaseInsensitive = true
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "diaglab",
		Short: "Make a real service misbehave, watch it from outside, and prove the cause",
		Example: `  diaglab run --profile B --variant buggy   watch one fault and its diagnosis
  diaglab verify                            hold every fault and repair to its expectations
  diaglab exercise play                     practise diagnosis blind
  diaglab check --init                      point it at your own service
  diaglab classify dump.txt                 read a dump from an incident`,
		Version:           buildVersion(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: checkOutFlag,
	}
	root.PersistentFlags().Bool("json", false, "print one JSON value and nothing else")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(
		listCommand(), runCommand(), verifyCommand(), serveCommand(), explainCommand(),
		checkCommand(), captureCommand(), classifyCommand(), reportCommand(), exerciseCommand(),
	)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return version
}
