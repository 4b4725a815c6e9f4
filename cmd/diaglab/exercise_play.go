package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/diaglab/diaglab/internal/exercise"
	"github.com/diaglab/diaglab/internal/lab"
	"github.com/diaglab/diaglab/internal/report/text"
)

func playCommand() *cobra.Command {
	var (
		database databaseFlag
		seed     seedFlag
		port     uint16
		hard     bool
	)
	cmd := &cobra.Command{
		Use:   "play",
		Short: "Serve the practice page on this machine",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			state, err := exercise.UserState()
			if err != nil {
				return err
			}
			listener, err := state.Listen(port)
			if err != nil {
				return err
			}
			defer listener.Close()
			return database.withLab(func(l *lab.Lab) error {
				ctx, stop := context.WithCancel(cmd.Context())
				defer stop()
				game, err := exercise.NewGame(ctx, l, state, seed.value(cmd), hard)
				if err != nil {
					return err
				}
				defer func() { stop(); game.Wait() }()
				url := fmt.Sprintf("http://%s/", listener.Addr())
				if err := show(cmd, map[string]string{"url": url}, func(p *text.Printer) {
					p.Line("Open %s\nCtrl-C stops it. Your progress is kept in %s.", p.In(text.Code, url), p.In(text.Plain, string(state)))
				}); err != nil {
					return err
				}
				return game.Serve(listener)
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default: the last one, or a free one)")
	cmd.Flags().BoolVar(&hard, "hard", false, "deal only hard cases: two faults at once, or one beside a red herring")
	seed.addTo(cmd)
	database.addTo(cmd)
	return cmd
}
