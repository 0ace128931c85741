package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web"
)

func reportFormats() []string { return []string{"text", "json", "markdown", "sarif", "html"} }

func failLevels() []string { return []string{"error", "warning", "never"} }

func newCheckCommand() *cobra.Command {
	var (
		input          inputFlags
		comment        commentFlags
		format, failOn string
	)
	cmd := &cobra.Command{
		Use:   "check [PATH]",
		Short: "Check the Argo CD Applications in a repository, or one chart",
		Long: "Check renders every Application under PATH (a folder or a Git URL), predicts its sync, and reports what will not settle.\n\n" +
			"It exits 0 where nothing is at or above --fail-on, 1 for findings, and 2 where an app could not be checked.",
		Example: `  # What your change does, before you push it
  driftlens check --base origin/main

  # One folder's apps against a cluster
  driftlens check clusters/prod --live cluster --context prod

  # A report for code scanning, with exit 1 for warnings too
  driftlens check -o sarif --fail-on warning > driftlens.sarif

  # In CI: check the pull request, and post the comment and status
  driftlens check --comment

  # One chart with your values
  driftlens check --chart psmdb-db --repo https://percona.github.io/percona-helm-charts/ --version 1.16.1 -f values.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !slices.Contains(reportFormats(), format):
				return fmt.Errorf("--output is text, json, markdown, sarif or html, and not %q", format)
			case !slices.Contains(failLevels(), failOn):
				return fmt.Errorf("--fail-on is error, warning or never, and not %q", failOn)
			case input.options.PolicyFromBase && (input.options.Base == "" && !comment.on || input.options.Config != ""):
				return errors.New("--policy-from-base goes with --base, and not with --config")
			case input.options.DryRun && input.live.source != "cluster":
				return errors.New("--dry-run goes with --live cluster")
			}
			if err := comment.validate(cmd); err != nil {
				return err
			}
			if comment.on {
				return comment.run(cmd, args, input, format, failOn)
			}
			result, more, err := input.check(cmd, args, format)
			if err != nil {
				return err
			}
			return cmp.Or(printReport(cmd, result, more, format), status(result, failOn))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&input.options.Base, "base", "", "compare with the merge base of this Git `REF`, and check only the apps that the change affects")
	flags.StringVarP(&format, "output", "o", "text", "the report's `FORMAT`: text, json, markdown, sarif or html")
	flags.StringVar(&failOn, "fail-on", "error", "the `SEVERITY` that gives exit 1: error, warning or never")
	flags.BoolVar(&input.options.DryRun, "dry-run", false, "also ask the API server for a dry run; this needs the right to patch, and leaves Secrets out")
	flags.StringVar(&input.options.Config, "config", "", "read the policy from this `FILE` in place of .driftlens.yaml")
	flags.BoolVar(&input.options.PolicyFromBase, "policy-from-base", false, "read .driftlens.yaml from --base, so that a change cannot switch off its own gate")
	comment.register(cmd)
	input.register(cmd, "none")
	return cmd
}

// check also returns the report's detail, where the format shows it.
func (f *inputFlags) check(cmd *cobra.Command, args []string, format string) (result *report.Report, more *detail.Detail, err error) {
	err = f.with(cmd, args, func(checker *check.Checker, options check.Options) error {
		erase := showProgress(&options)
		defer erase()
		if format == "html" {
			result, more, err = checker.Examine(cmd.Context(), options)
		} else {
			result, err = checker.Run(cmd.Context(), options)
		}
		return err
	})
	return result, more, err
}

func status(r *report.Report, failOn string) error {
	switch {
	case r.Verdict == report.Errored:
		return exitError
	case r.Verdict == report.Fail && failOn != "never", r.Verdict == report.Warn && failOn == "warning":
		return exitFindings
	}
	return nil
}

func printReport(cmd *cobra.Command, r *report.Report, more *detail.Detail, format string) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	var err error
	switch format {
	case "json":
		err = r.WriteJSON(out)
	case "markdown":
		err = r.WriteMarkdown(out)
	case "sarif":
		err = r.WriteSARIF(out)
	case "html":
		err = web.WriteFile(out, r, more)
	default:
		err = r.WriteText(out, takesEscapes(os.Stdout) && os.Getenv("NO_COLOR") == "")
	}
	return cmp.Or(err, out.Flush())
}
