package forge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/driftlens/driftlens/report"
)

// Result is what a check came to.
type Result struct {
	Report *report.Report
	// Failure says why nothing could run. It may hold text from the repository.
	Failure string
	// Link leads to the full report. FailOn is error (the default), warning or never.
	Link, FailOn string
	// KeepStatus leaves the commit's status to another pull request that has the same head.
	KeepStatus bool
}

// Passes reports whether the result's status is a success.
func (r Result) Passes() bool { return r.Failure == "" && r.status("").state == success }

// state is a status's state, in the words of GitHub and Gitea.
type state string

const (
	pending state = "pending"
	success state = "success"
	failure state = "failure"
	errored state = "error"
)

// maxDescription is GitHub's limit, the lowest.
const maxDescription = 140

type status struct {
	state             state
	description, link string
	// summary and report are for a check run.
	summary string
	report  *report.Report
}

// covers reports whether the status that a commit has makes it needless, or wrong, to set next. A pending status that
// comes after the result of its own check would never be cleared.
func (s status) covers(next status) bool {
	if next.state == pending && next.link != "" {
		return s.link == next.link
	}
	return s.state == next.state && s.description == next.description && s.link == next.link
}

// suggester is a forge that offers fixes for a click.
type suggester interface {
	suggest(ctx context.Context, pull Pull, r *report.Report) error
}

// Publish brings the pull request's one comment and its head's status up to date, and may be repeated after any error.
// It posts nothing where it returns ErrMoved or ErrMerged. Calls for one pull request should not overlap.
func (p *Project) Publish(ctx context.Context, pull Pull, result Result) error {
	now, err := p.Pull(ctx, pull.Number)
	if err != nil {
		return err
	}
	if now.Head != pull.Head || now.Open && now.BaseBranch != cmp.Or(pull.BaseBranch, now.BaseBranch) {
		return ErrMoved
	}
	if r := result.Report; !now.Open && r != nil && r.Base == now.Head {
		return ErrMerged
	}
	if result.Link = webLink(result.Link); result.Failure != "" {
		result.Report = nil
	}
	body := p.body(now, result)
	s := result.status(body)
	silent := s.state == success && len(result.Report.Apps) == 0
	commentErr := p.failed("writing the comment", p.keepComment(ctx, now.Number, marker+"\n"+body, !silent))
	// A comment that is refused for good, as on a locked pull request, must not leave the status pending.
	if commentErr != nil && !Permanent(commentErr) {
		return commentErr
	}
	if !result.KeepStatus {
		err = p.failed("setting the status", p.api.setStatus(ctx, now, s))
	}
	if err := cmp.Or(err, commentErr); err != nil {
		return err
	}
	if forge, ok := p.api.(suggester); ok && result.Report != nil && now.Open {
		// The comment has every fix as a patch, so a refused review loses nothing.
		if err := forge.suggest(ctx, now, result.Report); !Permanent(err) {
			return p.failed("suggesting fixes", err)
		}
	}
	return nil
}

func (r Result) status(summary string) status {
	s := status{state: errored, description: "The change could not be checked.", link: r.Link, summary: summary, report: r.Report}
	if r.Report == nil {
		return s
	}
	conclusion := r.Report.Conclusion()
	s.description = clip(strings.ToUpper(conclusion[:1])+conclusion[1:], maxDescription)
	switch verdict := cmp.Or(r.Report.Verdict, r.Report.Judge()); {
	case verdict == report.Errored || r.Report.Judge() == report.Errored:
	case verdict == report.Fail && r.FailOn != "never", verdict == report.Warn && r.FailOn == "warning":
		s.state = failure
	default:
		s.state = success
	}
	return s
}

func (p *Project) body(pull Pull, result Result) string {
	if result.Report == nil {
		body := fmt.Sprintf("## driftlens: error\n\nCommit `%.12s` could not be checked, so nothing is known of what it will do.\n\n%s\n",
			pull.Head, quoted(cmp.Or(result.Failure, "the check gave no report")))
		if result.Link != "" {
			body += "\n[Details](" + result.Link + ")\n"
		}
		return body
	}
	files := strings.Join([]string{p.forge.url, escapePath(p.name), p.forge.dialect.blob, escapePath(pull.Head)}, "/")
	return result.Report.Comment(report.CommentOptions{
		MaxBytes: p.forge.dialect.maxComment - len(marker+"\n"),
		Link:     result.Link,
		LineURL: func(file string, line int) string {
			if line <= 0 {
				return files + "/" + escapePath(file)
			}
			return fmt.Sprintf("%s/%s#L%d", files, escapePath(file), line)
		},
	})
}
