// Command driftlens checks whether a GitOps change will settle, and says which value is at fault if it will not.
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

	"github.com/spf13/cobra"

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
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // A check is short, and mostly allocates.
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root := &cobra.Command{
		Use:           "driftlens",
		Short:         "Check whether a GitOps change will settle, and find the value at fault",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newCheckCommand(), newFixCommand(), newRenderCommand(), newSnapshotCommand(), newRulesCommand(), newDemoCommand(), newServeCommand(), newCMPCommand())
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

// printable keeps text from a repository from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return -1
		}
		return r
	}, text)
}
