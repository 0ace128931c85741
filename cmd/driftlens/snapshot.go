package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/check"
)

func newSnapshotCommand() *cobra.Command {
	var input inputFlags
	cmd := &cobra.Command{
		Use:   "snapshot [PATH]",
		Short: "Print the live state that a check of these apps reads, without Secret values",
		Example: `  # Record a cluster outside the repository, and check against the record where there is no access
  driftlens snapshot --context prod > ../prod.yaml
  driftlens check --live ../prod.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return input.with(cmd, args, func(checker *check.Checker, options check.Options) error {
				if options.Live == nil {
					return errors.New("a snapshot needs live state: --live cluster or --live argocd")
				}
				return checker.Snapshot(cmd.Context(), options, cmd.OutOrStdout())
			})
		},
	}
	input.register(cmd, "cluster")
	return cmd
}
