package server

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

func TestConfigErrors(t *testing.T) {
	t.Setenv("SHORT", "hunter2")
	t.Setenv("UNSET", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for text, want := range map[string]string{
		"\nallowRepo: []":                                          `:2: unknown key "allowRepo"`,
		"allowRepos: a":                                            ":1: expected a list",
		"a: b\n c: d":                                              ":2: mapping values",
		"{}\n---\n{}":                                              "one YAML document",
		"allowRepos:\n- '*'\n- 'ftp://a'":                          ":3: allowRepos:",
		"mirrors: [a]":                                             ":1: mirrors:",
		"tokens:\n- hunter2":                                       ":2: expected keys and values",
		"tokens:\n- env: SHORT":                                    ":2: tokens: a token needs at least 16",
		"tokens:\n- env: UNSET":                                    "UNSET is empty",
		"tokens:\n- {env: A, file: b}":                             "exactly one of env and file",
		"credentials:\n- password: hunter2":                        `:2: unknown key "password"`,
		"credentials:\n- username: a":                              ":2: credentials: url is needed",
		"credentials:\n- {url: a, caFile: none}":                   "none",
		"argocdCM: none":                                           ":1: argocdCM: open",
		"clusters:\n- name: a":                                     ":2: clusters: a: give exactly one of",
		"clusters:\n- {name: a, inCluster: true}":                  "does not run in a pod",
		"clusters:\n- {name: a, snapshot: none}":                   "none",
		"clusters:\n- {name: a, argocd: {}}":                       "needs a server",
		"clusters:\n- {name: a, snapshot: live.yaml}\n- {name: a}": ":3: clusters: two clusters",
	} {
		file := configFile(t, text)
		_, err := loadSettings(Options{ConfigFile: file})
		if err == nil || !strings.HasPrefix(err.Error(), file) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCredentialsReachAPrivateRepository(t *testing.T) {
	t.Parallel()
	gitea := testenv.StartGitea(t)
	repo, _ := newRepo(t)
	url := gitea.Push(t, "gitops", repo)
	file := configFile(t, "allowRepos: ["+testenv.Origin+", '"+url+"']\nmirrors: ['"+testenv.Origin+"="+url+"']\n"+
		"credentials: [{url: '"+gitea.URL+"', username: "+gitea.User+", passwordFile: token}]")
	testenv.Write(t, filepath.Dir(file), testenv.Files{"token": gitea.Token + "\n"})
	got := start(t, Options{ConfigFile: file}).check(store.Request{Repo: testenv.Origin})
	if got.Status != store.Done || len(got.Report.Apps[0].Resources) != 1 {
		t.Errorf("got %+v with %+v", got, got.Report)
	}
}

func TestDestinations(t *testing.T) {
	t.Parallel()
	s, err := loadSettings(Options{ConfigFile: configFile(t, `clusters:
- {name: prod, server: "https://prod.example.com/", snapshot: live.yaml}
- {name: edge, snapshot: live.yaml}
- {name: vault, snapshot: live.yaml, repos: ["https://git.example.com/security/*"]}
`)})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		asked       string
		destination app.Destination
		want        string
	}{
		{"edge", app.Destination{Name: "in-cluster"}, "edge"},
		{"edge", app.Destination{Server: "https://kubernetes.default.svc"}, "edge"},
		{"edge", app.Destination{Server: "https://prod.example.com"}, "prod"},
		{"", app.Destination{Name: "prod"}, "prod"},
		{"", app.Destination{Server: s.clusters.selectable()[1].Server}, "edge"},
		{"", app.Destination{Name: "in-cluster"}, ""},
		{"edge", app.Destination{Name: "other"}, ""},
		{"edge", app.Destination{Name: "vault"}, ""},
	} {
		got := ""
		if found := s.clusters.find(store.Request{Repo: testenv.Origin, Cluster: c.asked}, c.destination); found != nil {
			got = found.Name
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
