package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/server"
)

func newServeCommand() *cobra.Command {
	var options server.Options
	var logFormat string
	var limits renderLimits
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service: the HTTP API, the pull request bot and the watches",
		Example: `  # On this machine, with no sign-in
  driftlens serve --allow-repo 'https://git.example.com/platform/*'

  # For a team, with sign-in, clusters and forges in the configuration
  driftlens serve --listen :8080 --config config.yaml --data /data --log-format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch logFormat {
			case "text":
				options.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			case "json":
				options.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
			default:
				return fmt.Errorf("--log-format is text or json, and not %q", logFormat)
			}
			if err := limits.validate(); err != nil {
				return err
			}
			options.RenderTime, options.RenderMemory = limits.time, limits.mib<<20
			options.DatabaseURL = cmp.Or(options.DatabaseURL, os.Getenv("DRIFTLENS_DATABASE_URL"))
			options.Listening = func(string) { options.Log.Info("started", ownVersions().logFields()...) }
			return server.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on; any but loopback needs tokens or OIDC in the configuration")
	flags.StringVar(&options.Data, "data", "", "the `DIR` for the database and the cache (default ~/.local/share/driftlens)")
	flags.StringArrayVar(&options.AllowRepos, "allow-repo", nil, "a URL or glob `PATTERN` of repositories that may be read (repeatable)")
	flags.StringVar(&options.ConfigFile, "config", "", "the configuration `FILE`")
	flags.StringArrayVar(&options.Mirrors, "mirror", nil, "read URLs that start with FROM at TO, as `FROM=TO` (repeatable)")
	flags.StringVar(&options.DatabaseURL, "database-url", "", "a PostgreSQL `URL`, for several replicas (default $DRIFTLENS_DATABASE_URL, else SQLite in --data)")
	limits.register(cmd)
	flags.StringVar(&logFormat, "log-format", "text", "the `FORMAT` of the log: text or json")
	return cmd
}
