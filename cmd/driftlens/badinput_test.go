package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// wantShortError holds a message to one line that a person can read, with these parts.
func wantShortError(t *testing.T, message string, parts ...string) {
	t.Helper()
	wantText(t, message, parts...)
	if message = strings.TrimSpace(message); message == "" || len(message) > 400 || strings.Contains(message, "\n") {
		t.Errorf("want one short line, got %q", message)
	}
}

// serveWebChart serves a Helm repository that holds web 1.0.0.
func serveWebChart(t *testing.T) *httptest.Server {
	t.Helper()
	dir := filepath.Dir(packWebChart(t))
	testenv.Run(t, dir, "", "helm", "repo", "index", ".")
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server
}

// wantBrokenApp checks a repository in which the app "bad" is broken by files, beside an app with a warning.
func wantBrokenApp(t *testing.T, files testenv.Files, parts ...string) {
	t.Helper()
	repo := testenv.NewRepo(t, mergeFiles(webApp("other", warningValues), webApp("bad", soundValues), files))
	// The origin is a made-up address, so what the clone lacks is looked for in a local copy.
	origin := filepath.Join(t.TempDir(), "origin.git")
	repo.Git("clone", "--bare", ".", origin)
	mirror := "--mirror=" + testenv.Origin + "=" + origin

	out := driftlens(t, repo.Dir, "check", "-o", "json", mirror).wantExit(2)
	out.finding("other", report.IgnoredValue)
	var broken []report.App
	for _, app := range out.report().Apps {
		if app.Error != "" {
			broken = append(broken, app)
		}
	}
	if len(broken) != 1 || !strings.Contains(broken[0].Name, "bad") || broken[0].File != "apps/bad.yaml" {
		t.Fatalf("want only the app in apps/bad.yaml to be broken in %s", out)
	}
	wantShortError(t, broken[0].Error, parts...)

	text := driftlens(t, repo.Dir, "check", mirror).wantExit(2).stdout
	wantText(t, strings.Join(strings.Fields(text), " "), append(parts, broken[0].Name, "values/other.yaml:2")...)

	out = driftlens(t, repo.Dir, "render", mirror).wantExit(2)
	wantShortError(t, out.stderr, append(parts, broken[0].Name)...)
	wantText(t, out.stdout, "name: other")
}

func TestABrokenAppDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	source := func(fields string) testenv.Files {
		return testenv.Files{"apps/bad.yaml": applicationYAML("bad", fmt.Sprintf("source: {repoURL: %q, %s}", testenv.Origin, fields))}
	}
	template := func(text string) testenv.Files { return testenv.Files{"charts/bad/templates/extra.yaml": text} }
	for name, tc := range map[string]struct {
		files testenv.Files
		want  []string
	}{
		"missing values file": {source("path: charts/bad, helm: {valueFiles: [absent.yaml]}"), []string{"absent.yaml", "not exist"}},
		"missing folder":      {source("path: charts/absent"), []string{"apps/bad.yaml:6", "charts/absent", "no folder"}},
		"missing revision":    {source("path: charts/bad, targetRevision: v9.9.9"), []string{"revision", "v9.9.9"}},
		"broken values":       {testenv.Files{"values/bad.yaml": "replicas: 2\nimage: web: 2\n"}, []string{"values/bad.yaml:2", "mapping values"}},
		"broken Application": {testenv.Files{"apps/bad.yaml": applicationYAML("bad", "source: repoURL: "+testenv.Origin)},
			[]string{"apps/bad.yaml:6", "mapping values"}},
		"unknown function": {template("# One\n{{ absent 1 }}\n"), []string{"charts/bad/templates/extra.yaml:2", `"absent" not defined`}},
		"nil pointer":      {template("# One\n# Two\n{{ .Values.a.b }}\n"), []string{"charts/bad/templates/extra.yaml:3", ".Values.a.b"}},
		"required value":   {template(`{{ required "set a host" .Values.host }}`), []string{"charts/bad/templates/extra.yaml:1", "set a host"}},
		"renders bad YAML": {template("kind: a: b\n"), []string{"charts/bad/templates/extra.yaml", "mapping values"}},
	} {
		t.Run(name, func(t *testing.T) { wantBrokenApp(t, tc.files, tc.want...) })
	}
	t.Run("missing chart version", func(t *testing.T) {
		wantBrokenApp(t, packagedWebApp("bad", serveWebChart(t).URL, "1.0.1", testenv.Origin), "web", "1.0.1", "1.0.0")
	})
}

func TestNothingCanRun(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, mergeFiles(webApp("web", soundValues), testenv.Files{"broken.txt": "kind: List\nitems: a: b\n"}))
	for args, want := range map[string]string{
		"check absent":                            "absent",
		"check --base absent":                     `"absent"`,
		"check --ref absent":                      `"absent"`,
		"check --app absent":                      "absent",
		"check --live absent.yaml":                "absent.yaml",
		"check --live broken.txt":                 "broken.txt:2",
		"check --argocd-cm absent.yaml":           "absent.yaml",
		"check --chart absent":                    "absent",
		"check --chart charts/web -f absent.yaml": "absent.yaml",
		"check --argocd-server 127.0.0.1:1":       "--live argocd",
		"check --set a=b":                         "--chart",
		"check -o xml":                            `"xml"`,
		"check --fail-on info":                    `"info"`,
		"check --absent":                          "--absent",
		"render --app absent":                     "absent",
		"snapshot --live none":                    "live state",
	} {
		t.Run(args, func(t *testing.T) {
			out := driftlens(t, repo.Dir, strings.Fields(args)...).wantExit(2)
			if wantShortError(t, out.stderr, want); out.stdout != "" {
				t.Errorf("want no result from %s", out)
			}
		})
	}
}

// wantClusterError checks that an app on a cluster that cannot be read is an error, and that one on another cluster is checked.
func wantClusterError(t *testing.T, kubeconfig, context string, parts ...string) (message string) {
	t.Helper()
	other := webApp("other", warningValues)
	other["apps/other.yaml"] = strings.Replace(other["apps/other.yaml"], `server: "https://kubernetes.default.svc"`, "name: staging", 1)
	repo := testenv.NewRepo(t, mergeFiles(webApp("web", soundValues), other))

	out := driftlens(t, repo.Dir, "check", "-o", "json", "--live", "cluster", "--kubeconfig", kubeconfig, "--context", context).wantExit(2)
	wantShortError(t, out.app("web").Error, parts...)
	out.finding("other", report.IgnoredValue)

	snapshot := driftlens(t, repo.Dir, "snapshot", "--kubeconfig", kubeconfig, "--context", context).wantExit(2)
	if wantShortError(t, snapshot.stderr, parts...); snapshot.stdout != "" {
		t.Errorf("want no partial snapshot from %s", snapshot)
	}
	return out.String() + snapshot.String()
}

func TestUnreachableCluster(t *testing.T) {
	t.Parallel()
	const token = "token-that-must-not-be-shown"
	server := httptest.NewTLSServer(http.NotFoundHandler())
	server.Close()
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"config": fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: gone, cluster: {server: %q}}]
users: [{name: user, user: {token: %s}}]
contexts: [{name: gone, context: {cluster: gone, user: user}}]
`, server.URL, token)})
	if text := wantClusterError(t, filepath.Join(dir, "config"), "gone", server.Listener.Addr().String(), "refused"); strings.Contains(text, token) {
		t.Errorf("the token is in %s", text)
	}
}
