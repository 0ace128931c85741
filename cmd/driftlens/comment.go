package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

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
	changed := cmd.Flags().Changed
	for _, name := range []string{"forge", "forge-url", "forge-ca", "project", "pull"} {
		if changed(name) && !f.on {
			return fmt.Errorf("--%s goes with --comment", name)
		}
	}
	switch {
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

// poster talks to the forge for one job.
type poster struct {
	pullTarget
	log io.Writer
	// remote is nil in a fork's job that has no token.
	remote *forge.Project
}

// connect asks the forge about the pull request. The head stays the one that the job was started for, so that a late
// job cannot post over a newer one.
func (p *poster) connect(ctx context.Context) error {
	if p.forge.Token == "" {
		return nil
	}
	client, err := forge.New(p.forge)
	if err != nil {
		return err
	}
	p.remote = client.Project(p.project, 0)
	var now forge.Pull
	err = p.patiently(ctx, func() (err error) {
		now, err = p.remote.Pull(ctx, p.pull.Number)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot read pull request %d of %s: %w", p.pull.Number, p.project, err)
	}
	now.Head, now.Fork = cmp.Or(p.pull.Head, now.Head), now.Fork || p.pull.Fork
	p.pull = now
	return nil
}

func (p *poster) post(ctx context.Context, result forge.Result) error {
	err := errors.New("the job has no token")
	if p.remote != nil {
		err = p.patiently(ctx, func() error { return p.remote.Publish(ctx, p.pull, result) })
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, forge.ErrMoved):
		p.say("nothing was posted, as the pull request has a newer commit or another base")
		return nil
	case errors.Is(err, forge.ErrMerged):
		p.say("nothing was posted, as " + err.Error())
		return nil
	case p.pull.Fork && (p.remote == nil || forge.Permanent(err)):
		p.say("warning: a job for a fork's pull request may not post its report: " + err.Error())
		return p.summarise(result.Report)
	}
	return errors.Join(fmt.Errorf("cannot post to pull request %d of %s: %w", p.pull.Number, p.project, err), p.summarise(result.Report))
}

// summarise puts a report that could not be posted on the job's page, where CI has a place for it.
func (p *poster) summarise(r *report.Report) error {
	const mostInSummary = 1_000_000 // GitHub drops a summary over 1 MiB.
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" || r == nil {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.WriteString(r.Comment(report.CommentOptions{MaxBytes: mostInSummary}))
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("$GITHUB_STEP_SUMMARY: %w", err)
	}
	p.say("the report is in the job's summary")
	return nil
}

// patiently repeats a call that may yet succeed. It does not hold a runner for an hourly limit.
func (p *poster) patiently(ctx context.Context, call func() error) error {
	const tries, longestWait = 4, 2 * time.Minute
	for try := 1; ; try++ {
		err := call()
		wait := time.Duration(try) * time.Second
		if limited, ok := errors.AsType[*forge.RateLimited](err); ok {
			wait = limited.Wait
		}
		if err == nil || errors.Is(err, forge.ErrMoved) || forge.Permanent(err) || ctx.Err() != nil || try == tries || wait > longestWait {
			return err
		}
		p.say(fmt.Sprintf("%v; trying again in %s", err, wait.Round(time.Second)))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *poster) say(text string) { _, _ = fmt.Fprintln(p.log, "driftlens:", printable(text)) }
