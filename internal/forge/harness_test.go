package forge

import (
	"fmt"
	"slices"
	"testing"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/report"
)

const (
	link       = "https://driftlens.example.com/checks/1"
	goodValues = "name: db\nreplicas: 3\na: 1\nb: 2\nc: 3\nd: 4\ne: 5\nf: 6\nsize: 1Gi\n"
	badValues  = "name: db\nreplicas: 2\na: 1\nb: 2\nc: 3\nd: 4\ne: 5\nf: 6\nsize: 1Gi\n"
)

// bench is an open pull request that changes line 2 of values.yaml, seen from the forge and from us.
type bench struct {
	*Project
	t      *testing.T
	remote forgetest.Project
	pull   Pull
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func connect(t *testing.T, s forgetest.Server) *Forge {
	t.Helper()
	a := s.Account()
	return must(New(Config{Kind: a.Kind, URL: a.URL, Token: a.Token, AppID: a.AppID, AppKey: a.AppKey, WebhookSecret: a.WebhookSecret}))(t)
}

func newBench(t *testing.T, s forgetest.Server) *bench {
	t.Helper()
	remote := s.NewProject(t, map[string]string{"values.yaml": goodValues})
	remote.Commit(t, "change", map[string]string{"values.yaml": badValues})
	project := connect(t, s).Project(remote.Name(), 0)
	return &bench{project, t, remote, must(project.Pull(t.Context(), remote.Open(t, "change")))(t)}
}

func (b *bench) try(result Result) error { return b.Publish(b.t.Context(), b.pull, result) }

func (b *bench) publish(result Result) {
	b.t.Helper()
	if err := b.try(result); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) pending(link string) {
	b.t.Helper()
	if err := b.Pending(b.t.Context(), b.pull, link); err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) ours() []forgetest.Comment {
	return slices.DeleteFunc(b.remote.Comments(b.t, b.pull.Number), func(c forgetest.Comment) bool { return !c.ByBot })
}

func (b *bench) only() forgetest.Comment {
	b.t.Helper()
	ours := b.ours()
	if len(ours) != 1 {
		b.t.Fatalf("we have %d comments, want 1", len(ours))
	}
	return ours[0]
}

func (b *bench) wantState(want string) {
	b.t.Helper()
	if got := b.remote.Status(b.t, b.pull.Head); got.State != want {
		b.t.Fatalf("status = %+v, want %q", got, want)
	}
}

func finding(severity report.Severity, line int) report.Finding {
	return report.Finding{
		Rule: "quorum", Severity: severity, Message: fmt.Sprintf("No quorum at line %d.", line), Introduced: true,
		Causes: []report.Cause{{Path: "replicas", Role: "value", File: "values.yaml", Line: line}},
	}
}

func fixed(line int, hunks string) report.Finding {
	f := finding(report.Error, line)
	f.Fix = &report.Fix{Summary: "Set it", Patch: "--- a/values.yaml\n+++ b/values.yaml\n" + hunks, Verified: true}
	return f
}

func manyFindings(n int) (findings []report.Finding) {
	for i := range n {
		findings = append(findings, finding(report.Error, i+1))
	}
	return findings
}

func resultOf(findings ...report.Finding) Result {
	r := &report.Report{Base: "main", Apps: []report.App{{Name: "db", Findings: findings}}}
	r.Verdict = r.Judge()
	return Result{Report: r, Link: link}
}

func failing() Result { return resultOf(finding(report.Error, 2)) }

func unaffected() Result {
	return Result{Report: &report.Report{Verdict: report.Pass, Base: "main", Unaffected: []string{"db"}}, Link: link}
}
