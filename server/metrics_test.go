package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestMetricsOfTheQueue(t *testing.T) {
	t.Parallel()
	s := startIdle(t, Options{})
	const noAge = "driftlens_queue_oldest_age_seconds 0\n"
	s.metrics(`driftlens_queue_checks{status="queued"} 0`, noAge, "driftlens_database_up 1")
	create(t, s.service.store, store.Request{Repo: "file:///a"})
	create(t, s.service.store, store.Request{Repo: "file:///b"})
	if !testenv.Eventually(func() bool {
		return !strings.Contains(s.metrics(`driftlens_queue_checks{status="queued"} 2`, `driftlens_queue_checks{status="running"} 0`), noAge)
	}) {
		t.Error("the queue does not age")
	}
}

func TestMetricsHaveBoundedLabels(t *testing.T) {
	t.Parallel()
	s := startIdle(t, Options{})
	builtIn := check.Rules()[0].ID
	findings := []report.Finding{{Rule: builtIn, Severity: report.Error, Introduced: true}, {Rule: builtIn, Severity: report.Error}}
	for i := range 3 {
		findings = append(findings, report.Finding{Rule: fmt.Sprint("custom/novel-", i), Severity: report.Warning, Introduced: true})
	}
	s.service.metrics.finished(&report.Report{Verdict: report.Fail, Apps: []report.App{{Findings: findings}}}, 0)
	s.refused(s.call("GET", "/api/novel", ""), http.StatusNotFound, "nothing")
	s.refused(s.call("GET", "/api/v1/checks/novel", ""), http.StatusNotFound, "no such check")
	text := s.metrics(fmt.Sprintf(`driftlens_findings_total{rule=%q,severity="error"} 1`, builtIn), `driftlens_findings_total{rule="custom",severity="warning"} 3`)
	if strings.Contains(text, "novel") {
		t.Errorf("the metrics are:\n%s", text)
	}
}

func TestWatchesInTheAPIAndMetrics(t *testing.T) {
	t.Parallel()
	repo, url := newRepo(t)
	live := testenv.Run(t, repo.Dir, "", "helm", "template", "web", "chart", "-f", "envs/common.yaml", "-f", "envs/prod.yaml", "--set", "replicas=5")
	live = strings.Replace(live, "  name: web\n", "  name: web\n  namespace: default\n  annotations: {argocd.argoproj.io/tracking-id: 'web:apps/Deployment:default/web'}\n", 1)
	repo.Commit(testenv.Files{"envs/prod.yaml": prodValues + "replica: 3\n"})
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"live.yaml": live})
	s := startAPI(t, Options{AllowRepos: []string{url}, ConfigFile: configFile(t, fmt.Sprintf(
		"clusters: [{name: prod, snapshot: %q}]\nwatches: [{name: nightly, repo: %q, cluster: prod}]", dir, url))})
	var got struct{ Watches []watchView }
	if !testenv.Eventually(func() bool {
		s.get("/api/v1/watches", &got)
		return len(got.Watches[0].Apps) > 0
	}) {
		t.Fatalf("got %+v", got)
	}
	w := got.Watches[0]
	warnings := s.finished(w.CheckID).Report.Count(report.Warning)
	if want := (watchAppView{Name: "web", Warnings: warnings, OutOfSync: 1}); warnings == 0 || w.Apps[0] != want || w.Name != "nightly" || w.Checked.IsZero() || w.URL != s.url+"/checks/"+w.CheckID {
		t.Errorf("got %+v, want %+v", w, want)
	}
	s.metrics(fmt.Sprintf(`driftlens_app_findings{app="web",severity="warning",watch="nightly"} %d`, warnings),
		`driftlens_app_out_of_sync_resources{app="web",watch="nightly"} 1`, `driftlens_app_failed{app="web",watch="nightly"} 0`, `driftlens_watch_failed{watch="nightly"} 0`)
}
