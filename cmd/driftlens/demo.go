package main

import (
	"errors"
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
	var serve bool
	var listen string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Check a built-in example, with no cluster and no network",
		Long: "Demo runs a real check of the repository in examples/demo against a snapshot of its cluster. Both are built into the program.\n\n" +
			"With --serve it shows the check in the web pages until it is interrupted. That needs git.",
		Example: `  # Print the report
  driftlens demo

  # Open it in the browser
  driftlens demo --serve`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := needs(cmd, "--serve", serve, "listen"); err != nil {
				return err
			}
			dir, err := demoFolder()
			if err != nil {
				return fmt.Errorf("unpacking the example: %w", err)
			}
			defer os.RemoveAll(dir)
			if serve {
				return serveDemo(cmd, dir, listen)
			}
			return runDemo(cmd, dir)
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "open the example in the web pages")
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "the loopback `ADDRESS` for --serve; port 0 is any that is free")
	return cmd
}

// demoFolder makes a temporary folder that lies in no Git work tree, of which the example would else be taken for a part.
func demoFolder() (string, error) {
	for _, root := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		root, err := filepath.Abs(root)
		if err == nil {
			root, err = filepath.EvalSymlinks(root)
		}
		if err != nil {
			return "", err
		}
		if !inWorkTree(root) {
			return os.MkdirTemp(root, "driftlens-demo-")
		}
	}
	return "", errors.New("the temporary folder is inside a Git work tree; set TMPDIR to one that is not")
}

func inWorkTree(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		return true
	}
	return filepath.Dir(dir) != dir && inWorkTree(filepath.Dir(dir))
}

func runDemo(cmd *cobra.Command, dir string) error {
	options, err := unpackDemo(dir)
	if err != nil {
		return fmt.Errorf("unpacking the example: %w", err)
	}
	cmd.PrintErr(demoIntroduction)
	checker := check.New(0, 0)
	defer checker.Close()
	erase := showProgress(&options)
	result, err := checker.Run(cmd.Context(), options)
	if erase(); err != nil {
		return err
	}
	result.Repo = examples.RepoURL // The temporary folder's name would mean nothing to the reader.
	if err := printReport(cmd, result, nil, "text"); err != nil {
		return err
	}
	return status(result, "never")
}

// unpackDemo writes the example under dir, and returns the options that check it.
func unpackDemo(dir string) (options check.Options, err error) {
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
