package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestChangeAndHandEditOnARealCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartCluster(t)
	repo, url := newRepo(t)
	manifest := testenv.Run(t, repo.Dir, "", "helm", "template", "web", "chart", "-f", "envs/common.yaml", "-f", "envs/prod.yaml")
	manifest = cluster.Kubectl(t, manifest, "annotate", "--local", "-f", "-", "-o", "yaml", "argocd.argoproj.io/tracking-id=web:apps/Deployment:default/web")
	cluster.Kubectl(t, manifest, "apply", "-n", "default", "--field-manager", "argocd-controller", "-f", "-")
	cluster.Kubectl(t, "", "patch", "-n", "default", "deployment", "web", "-p", `{"spec": {"replicas": 5}}`)
	repo.Git("checkout", "-b", "change")
	repo.Commit(testenv.Files{"envs/common.yaml": "replicas: 1\ngreeting: hi\n\ntag: v2\n"})

	s := start(t, Options{AllowRepos: []string{url}, ConfigFile: configFile(t, fmt.Sprintf("clusters: [{name: prod, kubeconfig: %q, context: admin}]", cluster.Kubeconfig))})
	got := s.check(store.Request{Repo: url, Ref: "change", Base: "main", Cluster: "prod"})
	if got.Status != store.Done || got.Report.Live != "cluster" || len(got.Report.Apps[0].Resources) != 1 {
		t.Fatalf("got %+v with %+v", got, got.Report)
	}
	if offline := s.check(store.Request{Repo: url}); offline.Report.Live != "" {
		t.Errorf("a request without a cluster got %+v", offline.Report)
	}
	app := got.Report.Apps[0]
	const image, replicas = "web:v1 to web:v2, from tag at envs/common.yaml:4", "5 to 2, drift by kubectl-patch, from replicas at envs/prod.yaml:2"
	if got := differences(app.Resources[0].Change); !slices.Equal(got, []string{image}) {
		t.Errorf("against the base: %q", got)
	}
	if got := differences(app.Resources[0].Live); !slices.Equal(got, []string{replicas, image}) {
		t.Errorf("against live state: %q", got)
	}
	drift := slices.DeleteFunc(app.Findings, func(f report.Finding) bool { return f.Effect != report.LiveDrift })
	if len(drift) != 1 || drift[0].Field != "spec.replicas" || !strings.Contains(drift[0].Message, "kubectl-patch") || places(drift[0].Causes) != ", from replicas at envs/prod.yaml:2" {
		t.Errorf("the live-drift findings are %+v", drift)
	}
}

func differences(diff *report.Diff) (out []string) {
	if diff == nil {
		return nil
	}
	for _, f := range diff.Fields {
		text := f.Before + " to " + f.After
		if f.Drift {
			text += ", drift by " + f.Manager
		}
		out = append(out, text+places(f.Causes))
	}
	slices.Sort(out)
	return out
}

func places(causes []report.Cause) (text string) {
	for _, c := range causes {
		text += fmt.Sprintf(", from %s at %s:%d", c.Path, c.File, c.Line)
	}
	return text
}
