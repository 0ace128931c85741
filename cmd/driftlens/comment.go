package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/report"
)

// commentFlags say which pull request `check --comment` checks and posts to.
type commentFlags struct {
	on                         bool
	kind, url, caFile, project string
	number                     int
}

// commentFlagNames are the flags that go with --comment.
func commentFlagNames() []string {
	return []string{"forge", "forge-url", "forge-ca", "project", "pull"}
}

func forgeKinds() []string { return []string{"github", "gitlab", "gitea", "forgejo"} }

func (f *commentFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "comment", false, "check a pull request's head, and post the comment and status; the token is $"+tokenVariable)
	flags.StringVar(&f.kind, "forge", "", "the `KIND` of forge for --comment: github, gitlab, gitea or forgejo (default: from CI)")
	flags.StringVar(&f.url, "forge-url", "", "the forge's `URL` (default: from CI)")
	flags.StringVar(&f.caFile, "forge-ca", "", "a `FILE` of certificates to trust for the forge")
	flags.StringVar(&f.project, "project", "", "the repository on the forge, as `OWNER/NAME` (default: from CI)")
	flags.IntVar(&f.number, "pull", 0, "the pull request's `NUMBER` (default: from CI)")
}

func (f *commentFlags) validate(cmd *cobra.Command) error {
	if err := needs(cmd, "--comment", f.on, commentFlagNames()...); err != nil {
		return err
	}
	switch changed := cmd.Flags().Changed; {
	case f.on && (changed("ref") || changed("chart")):
		return errors.New("--comment checks the pull request's head, so it does not go with --ref or --chart")
	case f.kind != "" && !slices.Contains(forgeKinds(), f.kind):
		return fmt.Errorf("--forge is github, gitlab, gitea or forgejo, and not %q", f.kind)
	}
	return nil
}

// run checks the pull request, prints the report and posts it.
func (f *commentFlags) run(cmd *cobra.Command, args []string, input inputFlags, format, failOn string) error {
	target, err := f.target()
	if err != nil {
		return err
	}
	p := &poster{pullTarget: target, log: cmd.ErrOrStderr()}
	if err := p.connect(cmd.Context()); err != nil {
		return err
	}
	result, more, err := checkPull(cmd, args, input, p.pull, format)
	if cmd.Context().Err() != nil {
		// CI cancels a job when a newer one takes its place.
		return cmp.Or(err, cmd.Context().Err())
	} else if err != nil {
		return errors.Join(err, p.post(cmd.Context(), forge.Result{Failure: err.Error(), Link: p.link, FailOn: failOn}))
	}
	return cmp.Or(
		printReport(cmd, result, more, format),
		p.post(cmd.Context(), forge.Result{Report: result, Link: p.link, FailOn: failOn}),
		status(result, failOn))
}

// checkPull checks the head commit and never the work tree. CI often checks out a merge with the base, whose lines
// are not those that the links lead to, and whose verdict would not be that of the commit that gets the status.
func checkPull(cmd *cobra.Command, args []string, input inputFlags, pull forge.Pull, format string) (*report.Report, *detail.Detail, error) {
	options := &input.options
	options.Ref, options.Sources.PullRef = pull.Head, pull.HeadRef
	options.Base = cmp.Or(options.Base, "origin/"+pull.BaseBranch)
	options.PolicyFromBase = options.Config == ""
	if !pull.Fork {
		return input.check(cmd, args, format)
	}
	// The usual cache may hold private sources.
	cache, err := os.MkdirTemp("", "driftlens-fork-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = os.RemoveAll(cache) }()
	wantedLive := input.live.source != "none" && input.live.source != ""
	input.live, options.DryRun = liveFlags{}, false
	options.Sources.Anonymous, options.Sources.CacheDir = true, cache
	result, more, err := input.check(cmd, args, format)
	if err == nil && wantedLive {
		result.NotChecked = append(result.NotChecked, "live state, which a pull request from a fork does not get")
	}
	return result, more, err
}
