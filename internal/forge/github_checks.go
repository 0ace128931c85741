package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-github/v88/github"

	"github.com/driftlens/driftlens/report"
)

const (
	annotationsPerCall = 50
	// maxAnnotations keeps one report from using up the minute's 80 writes.
	maxAnnotations = 500
	// runPrefix opens the external id of our check runs. An Actions job called driftlens has our name and our App.
	runPrefix  = "driftlens:"
	pendingRun = runPrefix + "pending"
)

// setCheckRun brings a commit's check run to s. Annotations can be added but not replaced, so a run bears a digest of
// its content: with the same digest we go on after those that it has, and with another we start a new run.
func (g githubProject) setCheckRun(ctx context.Context, client *github.Client, sha string, s status) error {
	run, err := g.latestRun(ctx, client, sha)
	if err != nil {
		return err
	}
	if s.state == pending {
		if run.GetExternalID() == pendingRun || run != nil && s.link != "" && run.GetDetailsURL() == s.link {
			return nil
		}
		_, err := g.startRun(ctx, client, sha, s.link)
		return err
	}
	all := annotations(s.report)
	content, err := json.Marshal([]any{s.state, s.description, s.link, s.summary, all})
	if err != nil {
		return err
	}
	digest := fmt.Sprintf("%s%x", runPrefix, sha256.Sum256(content))
	switch {
	case run.GetExternalID() == digest && run.GetStatus() == "completed":
		return nil
	case run.GetExternalID() != digest && run.GetExternalID() != pendingRun:
		if run, err = g.startRun(ctx, client, sha, s.link); err != nil {
			return err
		}
	}
	return g.finishRun(ctx, client, run.GetID(), digest, s, all[min(run.GetOutput().GetAnnotationsCount(), len(all)):])
}

// finishRun sends the annotations that are left, and the conclusion with the last of them.
func (g githubProject) finishRun(ctx context.Context, client *github.Client, id int64, digest string, s status, left []*github.CheckRunAnnotation) error {
	for {
		batch := left[:min(len(left), annotationsPerCall)]
		update := github.UpdateCheckRunOptions{
			Name: checkName, ExternalID: &digest, DetailsURL: optional(s.link),
			Output: &github.CheckRunOutput{Title: &s.description, Summary: new(runSummary(s)), Annotations: batch},
		}
		if left = left[len(batch):]; len(left) == 0 {
			update.Status, update.Conclusion = new("completed"), new(string(failure))
			if s.state == success {
				update.Conclusion = new(string(success))
			}
		}
		_, _, err := client.Checks.UpdateCheckRun(ctx, g.owner, g.repo, id, update)
		if len(batch) > 0 && refusedWith(err, http.StatusUnprocessableEntity) {
			// The run has to end, even if without the annotations that GitHub will not take.
			left = nil
		} else if err != nil || len(left) == 0 {
			return err
		}
	}
}

func (g githubProject) startRun(ctx context.Context, client *github.Client, sha, link string) (*github.CheckRun, error) {
	run, _, err := client.Checks.CreateCheckRun(ctx, g.owner, g.repo, github.CreateCheckRunOptions{
		Name: checkName, HeadSHA: sha, ExternalID: new(pendingRun), Status: new("in_progress"), DetailsURL: optional(link),
	})
	return run, err
}

// latestRun returns nil where the commit has no check run of ours.
func (g githubProject) latestRun(ctx context.Context, client *github.Client, sha string) (*github.CheckRun, error) {
	runs, err := githubPages(ctx, func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		options := &github.ListCheckRunsOptions{CheckName: new(checkName), Filter: new("all"), ListOptions: page}
		if g.app != nil {
			options.AppID = &g.app.id
		}
		list, response, err := client.Checks.ListCheckRunsForRef(ctx, g.owner, g.repo, sha, options)
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, response, nil
	})
	var latest *github.CheckRun
	for _, run := range runs {
		if strings.HasPrefix(run.GetExternalID(), runPrefix) && run.GetID() > latest.GetID() {
			latest = run
		}
	}
	return latest, err
}

func runSummary(s status) string {
	if left := len(marks(s.report)) - maxAnnotations; left > 0 {
		return fmt.Sprintf("%s\n\nThe worst %d findings are marked in the files, and %d more are not.", s.summary, maxAnnotations, left)
	}
	return s.summary
}

// mark is a finding at a line of the head.
type mark struct {
	file           string
	line           int
	severity       report.Severity
	title, message string
}

// marks places the findings that a change brings, the worst first.
func marks(r *report.Report) []mark {
	if r == nil {
		return nil
	}
	var all []mark
	for _, app := range r.Apps {
		for _, f := range app.Findings {
			if file, line := place(app, f); f.Introduced && filepath.IsLocal(file) {
				message := strings.Join(append([]string{f.Message}, f.Advice...), "\n")
				all = append(all, mark{file, max(line, 1), f.Severity, clip(oneLine(f.Rule+" in "+app.Name), 255), clip(printable(message), 8000)})
			}
		}
	}
	order := []report.Severity{report.Error, report.Warning, report.Info}
	slices.SortFunc(all, func(a, b mark) int {
		return cmp.Or(slices.Index(order, a.severity)-slices.Index(order, b.severity), cmp.Compare(a.file, b.file), a.line-b.line,
			cmp.Compare(a.title, b.title), cmp.Compare(a.message, b.message))
	})
	return slices.Compact(all)
}

// place returns a finding's first cause in the head of this repository, or else its Application.
func place(app report.App, f report.Finding) (file string, line int) {
	if app.Action == report.Removed {
		return "", 0
	}
	for _, c := range f.Causes {
		if c.File != "" && c.Repo == "" && c.Line > 0 && c.Role != "removed" {
			return c.File, c.Line
		}
	}
	return app.File, app.Line
}

func annotations(r *report.Report) []*github.CheckRunAnnotation {
	levels := map[report.Severity]string{report.Error: "failure", report.Warning: "warning"}
	all := marks(r)
	var list []*github.CheckRunAnnotation
	for _, m := range all[:min(len(all), maxAnnotations)] {
		list = append(list, &github.CheckRunAnnotation{
			Path: &m.file, StartLine: &m.line, EndLine: &m.line, AnnotationLevel: new(cmp.Or(levels[m.severity], "notice")),
			Title: &m.title, Message: new(cmp.Or(m.message, m.title)),
		})
	}
	return list
}
