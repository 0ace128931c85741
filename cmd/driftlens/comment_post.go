package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/report"
)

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
		if err == nil || forge.Permanent(err) || ctx.Err() != nil || try == tries || wait > longestWait {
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
