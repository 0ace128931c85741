package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/server"
)

func newServeCommand() *cobra.Command {
	var options server.Options
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run checks for an HTTP API, and keep their reports",
		Example: "  driftlens serve --allow-repo 'https://git.example.com/platform/*'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return server.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on; any but loopback needs tokens in the configuration")
	flags.StringVar(&options.Data, "data", "", "the `DIR` for the database and the cache (default ~/.local/share/driftlens)")
	flags.StringArrayVar(&options.AllowRepos, "allow-repo", nil, "a URL or glob `PATTERN` of repositories that may be read (repeatable)")
	flags.StringVar(&options.ConfigFile, "config", "", "the configuration `FILE`")
	flags.StringArrayVar(&options.Mirrors, "mirror", nil, "read URLs that start with FROM at TO, as `FROM=TO` (repeatable)")
	return cmd
}
