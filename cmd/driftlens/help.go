package main

import (
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, members ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range members {
		cmd.GroupID = title
	}
	root.AddCommand(members...)
}

// commands yields a command and all below it.
func commands(cmd *cobra.Command) iter.Seq[*cobra.Command] {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = slices.AppendSeq(all, commands(child))
	}
	return slices.Values(all)
}

// printUsage stands in for Cobra's, which has one list for all of a command's flags.
func printUsage(cmd *cobra.Command) error {
	var out strings.Builder
	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(&out, "\n%s:\n%s\n", title, strings.TrimRight(text, "\n"))
		}
	}
	if cmd.HasAvailableSubCommands() {
		section("Usage", "  "+cmd.CommandPath()+" COMMAND")
	} else {
		section("Usage", "  "+cmd.UseLine())
	}
	section("Examples", cmd.Example)
	others := "Commands"
	for _, group := range cmd.Groups() {
		section(group.Title, listCommands(cmd, group.ID))
		others = "Other commands"
	}
	section(others, listCommands(cmd, ""))
	for _, title := range []string{generalFlags, liveFlagsTitle, chartFlagsTitle, commentFlagsTitle} {
		section(title, listFlags(cmd, title))
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&out, "\n\"%s COMMAND --help\" shows a command's flags and examples.\n", cmd.CommandPath())
	}
	_, err := io.WriteString(cmd.OutOrStderr(), out.String()[1:])
	return err
}

func listCommands(parent *cobra.Command, group string) string {
	var out strings.Builder
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group && cmd.IsAvailableCommand() {
			fmt.Fprintf(&out, "  %-*s %s\n", cmd.NamePadding(), cmd.Name(), cmd.Short)
		}
	}
	return out.String()
}

const (
	generalFlags      = "Flags"
	liveFlagsTitle    = "Live state, and what stands in for it"
	chartFlagsTitle   = "One chart, without a repository"
	commentFlagsTitle = "A pull request, from CI"
)

func flagTitle(name string) string {
	switch {
	case strings.HasPrefix(name, "argocd-"),
		slices.Contains([]string{"live", "kubeconfig", "context", "dry-run", "clusters", "kube-version", "api-versions"}, name):
		return liveFlagsTitle
	case name == "chart", slices.Contains(chartFlagNames(), name):
		return chartFlagsTitle
	case name == "comment", slices.Contains(commentFlagNames(), name):
		return commentFlagsTitle
	}
	return generalFlags
}

func listFlags(cmd *cobra.Command, title string) string {
	listed := pflag.NewFlagSet(title, pflag.ContinueOnError)
	listed.SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// The program's own --version is not a chart's.
		if cmd.HasParent() && title == flagTitle(flag.Name) || !cmd.HasParent() && title == generalFlags {
			listed.AddFlag(flag)
		}
	})
	return listed.FlagUsagesWrapped(terminalWidth(os.Stdout))
}
