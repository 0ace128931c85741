package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/live/cluster"
	"github.com/driftlens/driftlens/internal/object"
)

// addCompletion adds the command that prints the shells' scripts, and teaches every flag its values.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for cmd := range commands(root) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, flagCompletion(cmd, flag)) // It fails only for a second registration.
		})
		switch {
		case cmd.Name() == "completion":
			describeCompletion(cmd)
		case strings.HasSuffix(cmd.Use, "[PATH]"):
			cmd.ValidArgsFunction = onlyArgument(completeFolder)
		case cmd.Name() == "rules":
			cmd.ValidArgsFunction = onlyArgument(completeRule)
		default:
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

func describeCompletion(cmd *cobra.Command) {
	examples := map[string]string{
		"bash": "  # In ~/.bashrc; it needs the bash-completion package\n  source <(driftlens completion bash)",
		"zsh":  "  # In ~/.zshrc, after compinit\n  source <(driftlens completion zsh)",
		"fish": "  # In ~/.config/fish/config.fish\n  driftlens completion fish | source",
	}
	cmd.Short, cmd.Long = "Print the completion script for bash, zsh or fish", ""
	cmd.Example = strings.Join([]string{examples["bash"], examples["zsh"], examples["fish"]}, "\n\n")
	// Cobra would answer an unknown shell with its help and exit 0, and the shell would run that.
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	for _, shell := range slices.Clone(cmd.Commands()) {
		if examples[shell.Name()] == "" {
			cmd.RemoveCommand(shell)
		}
		shell.Short, shell.Long, shell.Example = "Print the completion script for "+shell.Name(), "", examples[shell.Name()]
	}
}

func flagCompletion(cmd *cobra.Command, flag *pflag.Flag) cobra.CompletionFunc {
	switch flag.Name {
	case "output":
		if cmd.Name() == "rules" {
			return oneOf("text", "markdown")
		}
		return oneOf(reportFormats()...)
	case "fail-on":
		return oneOf(failLevels()...)
	case "forge":
		return oneOf(forgeKinds()...)
	case "log-format":
		return oneOf("text", "json")
	case "rule":
		return completeRule
	case "live":
		return completeLive
	case "context":
		return completeContext
	}
	switch placeholder, _ := pflag.UnquoteUsage(flag); placeholder {
	case "FILE", "CHART":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "DIR":
		return completeFolder
	}
	return cobra.NoFileCompletions
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func onlyArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func completeRule(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
	for _, rule := range check.Rules() {
		ids = append(ids, cobra.CompletionWithDesc(rule.ID, rule.Summary))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// completeLive leaves it to the shell to offer files where no word fits.
func completeLive(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	words := []string{"none", "cluster", "argocd"}
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveDefault
}

func completeContext(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	kubeconfig, _ := cmd.Flags().GetString("kubeconfig")
	servers, _ := cluster.Contexts(kubeconfig) // The command itself will say what is wrong with the file.
	return object.SortedKeys(servers), cobra.ShellCompDirectiveNoFileComp
}
