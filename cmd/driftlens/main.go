// Command driftlens checks whether a GitOps change will settle, and says which value is at fault if it will not.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/driftlens/driftlens/cmd/driftlens/internal/early" // It works while the other packages start up.
	"github.com/driftlens/driftlens/internal/check"
)

// exitCode ends the program with a status and no message, as the report has said all.
type exitCode int

const (
	exitFindings exitCode = 1
	exitError    exitCode = 2
)

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	check.ServeIfChild()
	if os.Getenv("GOGC") == "" {
		paceGC()
	}
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root := newRootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	} else if err == nil {
		return 0
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(os.Stderr, "driftlens:", printable(line))
	}
	return int(exitError)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "driftlens",
		Short: "Check whether a GitOps change will settle, and find the value at fault",
		Example: `  # See a report, with no cluster and no network
  driftlens demo

  # Check your change against the base branch and the cluster
  driftlens check --base origin/main --live cluster`,
		Version:       ownVersions().String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("{{.Version}}")
	root.SetUsageFunc(printUsage)
	addGroup(root, "Check a change", newCheckCommand(), newFixCommand(), newDemoCommand())
	addGroup(root, "See what a check is made of", newRenderCommand(), newSnapshotCommand(), newRulesCommand())
	addGroup(root, "Run for a team", newServeCommand(), newCMPCommand())
	root.AddCommand(newVersionCommand())
	addCompletion(root)
	return root
}

// printable keeps text from a repository from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return -1
		}
		return r
	}, text)
}
