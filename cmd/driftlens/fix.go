package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

func newFixCommand() *cobra.Command {
	var (
		input   inputFlags
		ruleIDs []string
		write   bool
	)
	cmd := &cobra.Command{
		Use:   "fix [PATH]",
		Short: "Show the patches that cure findings, or apply them",
		Long: "Fix prints each patch that a check with it applied has borne out, and the choices where the cure is a decision.\n" +
			"With --write it applies the patches to the work tree: all of them, or none.\n\n" +
			"It exits 0, or 2 where it could not run or an app could not be checked.",
		Example: `  # Read the patches
  driftlens fix

  # Apply those of one rule, in the apps that your change affects
  driftlens fix --base origin/main --rule values/unread --write`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, id := range ruleIDs {
				if !slices.ContainsFunc(check.Rules(), func(rule rules.Rule) bool { return rule.ID == id }) {
					return fmt.Errorf("there is no rule %q; driftlens rules lists them", id)
				}
			}
			return input.with(cmd, args, func(checker *check.Checker, options check.Options) (err error) {
				result, erase := &check.Fixed{}, showProgress(&options)
				if write {
					result, err = checker.Fix(cmd.Context(), options, ruleIDs)
				} else {
					result.Left, err = checker.Run(cmd.Context(), options)
				}
				if erase(); err != nil {
					return err
				}
				return printFixes(cmd.OutOrStdout(), result, ruleIDs)
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&write, "write", false, "apply the patches to the work tree")
	flags.StringArrayVar(&ruleIDs, "rule", nil, "only the findings of the rule with this `ID` (repeatable)")
	flags.StringVar(&input.options.Base, "base", "", "compare with the merge base of this Git `REF`, and fix only the apps that the change affects")
	input.register(cmd, "none")
	return cmd
}

// fixPrinter writes everything but the patches as comments, so that the output as a whole is a patch.
type fixPrinter struct {
	strings.Builder
	printed map[string]bool
	undone  int
}

func printFixes(w io.Writer, result *check.Fixed, ruleIDs []string) error {
	p := &fixPrinter{printed: map[string]bool{}}
	for _, applied := range result.Applied {
		p.finding(applied.App, applied.Finding, "applied")
	}
	applied := len(p.printed)
	var failures []error
	for _, a := range result.Left.Apps {
		if a.Error != "" {
			failures = append(failures, fmt.Errorf("%s could not be checked: %s", a.Name, a.Error))
		}
		for _, f := range a.Findings {
			if (f.Fix != nil || f.Severity != report.Info && f.Effect != report.Rollout) && (len(ruleIDs) == 0 || slices.Contains(ruleIDs, f.Rule)) {
				p.finding(a.Name, f, "fix")
			}
		}
		for _, reason := range a.NotChecked {
			p.comment("%s: not checked: %s", a.Name, reason)
		}
	}
	if len(result.Files) > 0 {
		p.comment("Wrote %s.", strings.Join(result.Files, ", "))
	}
	if waiting := len(p.printed) - applied; waiting > 0 {
		p.comment("Verified patches: %d. Apply them with --write.", waiting)
	}
	if p.undone > 0 {
		p.comment("Findings without a patch: %d.", p.undone)
	} else if len(p.printed) == 0 && len(failures) == 0 {
		p.comment("Nothing to fix.")
	}
	_, err := io.WriteString(w, p.String())
	return errors.Join(append(failures, err)...)
}

func (p *fixPrinter) comment(format string, args ...any) {
	p.WriteString("# " + printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ")) + "\n")
}

func (p *fixPrinter) finding(app string, f report.Finding, label string) {
	defer p.WriteString("\n")
	p.comment("%s: %s[%s]: %s", app, f.Severity, f.Rule, f.Message)
	if f.Fix == nil {
		if i := slices.IndexFunc(f.Causes, func(c report.Cause) bool { return c.Line > 0 && c.Repo == "" }); i >= 0 {
			p.comment("  at %s:%d", f.Causes[i].File, f.Causes[i].Line)
		}
		p.undone++
		if len(f.Advice) == 0 {
			p.comment("  no patch")
			return
		}
		p.comment("  no patch; the choices:")
		for _, advice := range f.Advice {
			p.comment("  - %s", advice)
		}
		return
	}
	if p.printed[f.Fix.Patch] {
		p.comment("  a patch above cures this too")
		return
	}
	p.printed[f.Fix.Patch] = true
	p.comment("  %s: %s", label, f.Fix.Summary)
	for line := range strings.Lines(f.Fix.Patch) {
		// Tabs and line ends are part of the patch.
		body := strings.TrimRight(line, "\r\n")
		cells := strings.Split(body, "\t")
		for i := range cells {
			cells[i] = printable(cells[i])
		}
		p.WriteString(strings.Join(cells, "\t") + line[len(body):])
	}
}
