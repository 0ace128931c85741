package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/examples"
	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/source"
)

const demoIntroduction = `Checking an example repository, a MongoDB operator and a sharded database, against a recorded snapshot.
Its charts are small stand-ins for Percona's. The findings are expected, so the demo exits 0.

`

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Check a built-in example, with no cluster and no network",
		Long:  "Demo runs a real check of the repository in examples/demo against a snapshot of its cluster. Both are built into the program.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd) },
	}
}

func runDemo(cmd *cobra.Command) error {
	dir, err := os.MkdirTemp("", "driftlens-demo-")
	if err != nil {
		return fmt.Errorf("unpacking the example: %w", err)
	}
	defer os.RemoveAll(dir)
	options, err := unpackDemo(dir)
	if err != nil {
		return fmt.Errorf("unpacking the example: %w", err)
	}
	cmd.PrintErr(demoIntroduction)
	checker := check.New(0, 0)
	defer checker.Close()
	result, err := checker.Run(cmd.Context(), options)
	if err != nil {
		return err
	}
	result.Repo = examples.RepoURL // The temporary folder's name would mean nothing to the reader.
	if err := printReport(cmd, result, "text"); err != nil {
		return err
	}
	return status(result, "never")
}

// unpackDemo writes the example under dir, and returns the options that check it.
func unpackDemo(dir string) (options check.Options, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return options, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return options, err
	}
	if err := os.CopyFS(dir, examples.Files); err != nil {
		return options, err
	}
	options.Location = filepath.Join(dir, examples.Repo)
	options.Sources = source.Options{
		CacheDir: filepath.Join(dir, "cache"),
		// A folder outside Git has no remote that would give it the Applications' repoURL as a name.
		Mirrors: []source.Mirror{{From: examples.RepoURL, To: options.Location}},
	}
	live := liveFlags{source: filepath.Join(dir, examples.Snapshot)}
	options.Live, err = live.open()
	return options, err
}
