package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestAPinnedChartIsCheckedFromTheCache(t *testing.T) {
	t.Parallel()
	server := serveWebChart(t)
	repo := testenv.NewRepo(t, mergeFiles(packagedWebApp("web", server.URL, "1.0.0", testenv.Origin), testenv.Files{"values/web.yaml": warningValues}))
	p := newProgram(t, repo.Dir)
	online := p.run("check", "-o", "json").wantExit(0)
	online.finding("web", report.IgnoredValue)

	server.Close()
	if offline := p.run("check", "-o", "json").wantExit(0); offline.stdout != online.stdout {
		t.Errorf("the cached chart gives another report:\n%s\n%s", online, offline)
	}
	uncached := driftlens(t, repo.Dir, "check", "-o", "json").wantExit(2)
	wantShortError(t, uncached.app("web").Error, server.Listener.Addr().String(), "refused")
}

// registry is a Gitea whose private organisation "team" holds the web chart.
type registry struct {
	*testenv.Gitea
	// config is Helm's file of logins, and archive the chart that was pushed.
	host, config, archive string
}

func TestPrivateRegistry(t *testing.T) {
	t.Parallel()
	g, logins := testenv.StartGitea(t), t.TempDir()
	g.API(t, http.MethodPost, "/orgs", map[string]any{"username": "team", "visibility": "private"})
	r := registry{g, strings.TrimPrefix(g.URL, "http://"), filepath.Join(logins, "registry.json"), packWebChart(t)}
	// With no entry at all, Helm would put the login into the developer's keychain.
	testenv.Write(t, logins, testenv.Files{"registry.json": fmt.Sprintf(`{"auths": {%q: {}}}`, r.host)})
	testenv.Run(t, "", g.Token, "helm", "registry", "login", r.host, "--plain-http", "--registry-config", r.config, "--username", g.User, "--password-stdin")
	testenv.Run(t, "", "", "helm", "push", r.archive, "oci://"+r.host+"/team", "--plain-http", "--registry-config", r.config)
	t.Run("a check with private values", r.testCheck)
	t.Run("the plugin", r.testPlugin)
}

func (r registry) testCheck(t *testing.T) {
	g, host, logins := r.Gitea, r.host, t.TempDir()
	valuesURL := g.Push(t, "values", testenv.NewRepo(t, testenv.Files{"values/web.yaml": errorValues}))
	testenv.Write(t, logins, testenv.Files{
		"gitconfig":   fmt.Sprintf("[credential]\nhelper = store --file %s/credentials\n", logins),
		"credentials": fmt.Sprintf("http://%s:%s@%s\n", g.User, g.Token, host),
	})
	repo := testenv.NewRepo(t, packagedWebApp("web", host+"/team", "1.0.0", valuesURL))
	helmLogin, gitLogin := "HELM_REGISTRY_CONFIG="+r.config, "GIT_CONFIG_GLOBAL="+filepath.Join(logins, "gitconfig")
	checkWith := func(code int, env ...string) outcome {
		out := newProgram(t, repo.Dir, env...).run("check", "-o", "json").wantExit(code)
		if strings.Contains(out.String(), g.Token) {
			t.Errorf("the token is in %s", out)
		}
		return out
	}

	out := checkWith(1, helmLogin, gitLogin)
	causes := out.finding("web", report.ApplyFails).Causes
	if len(causes) == 0 || causes[0].Path != "replicas" || causes[0].File != "values/web.yaml" || causes[0].Line != 2 || !strings.HasPrefix(causes[0].Repo, valuesURL) {
		t.Errorf("want line 2 of the private values as the cause in %s", out)
	}
	wantShortError(t, checkWith(2, gitLogin).app("web").Error, host+"/team", "credentials")
	wantShortError(t, checkWith(2, helmLogin).app("web").Error, valuesURL, "credentials")
}

func (r registry) testPlugin(t *testing.T) {
	root := pluginCopy(t, testenv.Files{"env/own.yaml": soundValues})
	pull := func(repo, chart, version string) outcome {
		p := asSidecar(t, root, "env", pluginParams{"repo": repo, "chart": chart, "version": version, "valueFiles": []string{"own.yaml"}, "failOn": "warning"})
		p.env = append(p.env, "HELM_REGISTRY_CONFIG="+r.config)
		return p.run("cmp", "generate")
	}
	want, reference := helmTemplate(t, root, soundValues, "orders", r.archive, "-f", "-"), "oci://"+r.host+"/team/web"
	wantSameObjects(t, pull("", reference, "1.0.0"), want)
	wantSameObjects(t, pull(r.host+"/team", "web", "1.0.0"), want)
	wantSameObjects(t, pull("oci://"+r.host+"/team", "web", "1.0.0"), want)
	wantRefusal(t, pull("", reference, "2.0.0"), "2.0.0")
	wantRefusal(t, pull("", reference+":1.0.0", "2.0.0"), "give it as version")
	wantRefusal(t, runPlugin(t, root, "env", pluginParams{"chart": reference, "version": "1.0.0"}), "credentials")
}
