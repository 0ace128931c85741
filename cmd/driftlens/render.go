package main

import (
	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/check"
)

func newRenderCommand() *cobra.Command {
	var input inputFlags
	cmd := &cobra.Command{
		Use:   "render [PATH]",
		Short: "Print the objects that Argo CD would compare, as a YAML stream",
		Long:  "Render prints each app's objects with their namespaces filled in, with hooks and without tracking. Secrets are not masked.",
		Example: `  # One app of the repository
  driftlens render --app psmdb-db

  # One chart with your values
  driftlens render --chart ./chart -f values.yaml -n mongodb`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return input.with(cmd, args, func(checker *check.Checker, options check.Options) error {
				leftOut, err := checker.Render(cmd.Context(), options, cmd.OutOrStdout())
				for _, reason := range leftOut {
					cmd.PrintErrln("driftlens: not rendered:", printable(reason))
				}
				return err
			})
		},
	}
	input.register(cmd, "none")
	return cmd
}
