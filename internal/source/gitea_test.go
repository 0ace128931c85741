package source

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

func TestGitea(t *testing.T) {
	g := testenv.StartGitea(t)
	g.API(t, http.MethodPost, "/orgs", map[string]any{"username": "team", "visibility": "private"})
	repo, ids := history(t)
	url, cache := g.Push(t, "gitops", repo), t.TempDir()
	t.Run("Git over HTTP", func(t *testing.T) { testPrivateGit(t, g, url, cache, ids) })
	t.Run("Git over SSH", func(t *testing.T) { testSSH(t, g) })
	t.Run("Helm repository", func(t *testing.T) { testPrivateCharts(t, g, cache) })
	t.Run("registry", func(t *testing.T) { testPrivateRegistry(t, g, cache) })
	for _, name := range listFiles(os.DirFS(cache)) {
		if strings.Contains(name+string(must(os.ReadFile(cache+"/"+name))), g.Token) {
			t.Errorf("the token is in the cache, in %s", name)
		}
	}
}

func withToken(g *testenv.Gitea, cache, token string) Options {
	return Options{CacheDir: cache, Credentials: []Credential{{URL: g.URL, Username: g.User, Password: token}}}
}

func testPrivateGit(t *testing.T, g *testenv.Gitea, url, cache string, ids map[string]string) {
	withUser := func(user string) string { return strings.Replace(url, "://", "://"+user+"@", 1) }
	wantError(t, errOf(session(t, Options{}).Open(t.Context(), url, "", "")), url, "needs credentials")
	_, err := session(t, Options{}).Open(t.Context(), withUser("tester:wrong-secret"), "", "")
	if wantError(t, err, "Authentication failed"); strings.Contains(err.Error(), "wrong-secret") {
		t.Errorf("the password is in %q", err)
	}

	bin, calls := t.TempDir(), recordGit(t)
	c := open(t, withToken(g, cache, g.Token), url, "feature", "main")
	wantFile(t, c.Base, "v", "fork")
	wantPinned(t, c, url, ids)
	for _, user := range []string{"tester:" + g.Token, g.Token} {
		wantList(t, []string{open(t, Options{CacheDir: cache}, withUser(user), "", "").Name}, url)
	}
	if log := calls(); strings.Contains(log, g.Token) || !strings.Contains(log, "fetch") {
		t.Errorf("git was run with:\n%s", log)
	}

	clone := testenv.NewRepo(t, nil)
	clone.Git("remote", "set-url", "origin", url)
	clone.Git("config", "http."+g.URL+"/.extraHeader", "Authorization: token "+g.Token)
	wantSource(t, open(t, Options{}, clone.Dir, "", ""), url, "v1.0.0", "v1.0.0")

	testenv.Write(t, bin, files{"config": "[credential]\nhelper = store --file " + bin + "/store\n", "store": withUser("tester:" + g.Token)})
	t.Setenv("GIT_CONFIG_GLOBAL", bin+"/config")
	wantSource(t, elsewhere(t, Options{}), url, "main", "main")
	wantSource(t, elsewhere(t, Options{}), withUser("tester"), "main", "main")
	wantError(t, errOf(session(t, withToken(g, "", "wrong")).Open(t.Context(), url, "", "")), "Authentication failed")
}

func testSSH(t *testing.T, g *testenv.Gitea) {
	dir, url := t.TempDir(), g.SSHURL+"/tester/gitops.git"
	testenv.Run(t, dir, "", "ssh-keygen", "-t", "ed25519", "-N", "", "-f", "key")
	testenv.Write(t, dir, files{"hosts": ""})
	options := Options{Credentials: []Credential{{URL: g.SSHURL, SSHKeyFile: dir + "/key", KnownHostsFile: dir + "/hosts"}}}
	wantError(t, errOf(session(t, options).Open(t.Context(), url, "", "")), "host key")
	testenv.Write(t, dir, files{"hosts": testenv.Run(t, "", "", "ssh-keyscan", "-p", fmt.Sprint(g.SSHPort), "127.0.0.1")})
	wantError(t, errOf(session(t, options).Open(t.Context(), url, "", "")), "Permission denied")
	g.API(t, http.MethodPost, "/user/keys", map[string]any{"title": "test", "key": string(must(os.ReadFile(dir + "/key.pub")))})
	wantSource(t, elsewhere(t, options), url, "main", "main")

	testenv.Write(t, dir, files{"config": fmt.Sprintf("Host forge\nHostName 127.0.0.1\nPort %d\nIdentityFile %s/key\nUserKnownHostsFile %[2]s/hosts\n", g.SSHPort, dir)})
	t.Setenv("GIT_SSH_COMMAND", "ssh -F "+dir+"/config")
	wantSource(t, elsewhere(t, Options{}), "git@forge:tester/gitops.git", "feature", "feature")
}

func testPrivateCharts(t *testing.T, g *testenv.Gitea, cache string) {
	repo := g.UploadChart(t, "team", chart("1.0.0"))
	wantError(t, errOf(session(t, Options{}).Chart(t.Context(), repo, "db", "")), "401", "credentials")
	wantChart(t, session(t, withToken(g, cache, g.Token)), repo, "", "1.0.0")
	t.Setenv("HELM_REPOSITORY_CONFIG", t.TempDir()+"/repos.yaml")
	testenv.Run(t, "", g.Token, "helm", "repo", "add", "team", repo, "--username", g.User, "--password-stdin")
	wantChart(t, session(t, Options{}), "@team", "", "1.0.0")
	wantChart(t, session(t, Options{}), repo, "1.0.0", "1.0.0")
	wantError(t, errOf(session(t, withToken(g, "", "wrong")).Chart(t.Context(), repo, "db", "")), "401")
}

func testPrivateRegistry(t *testing.T, g *testenv.Gitea, cache string) {
	dir, host := t.TempDir(), strings.TrimPrefix(g.URL, "http://")
	repo := "oci://" + host + "/team"
	t.Setenv("HELM_REGISTRY_CONFIG", dir+"/helm.json")
	testenv.Run(t, "", g.Token, "helm", "registry", "login", host, "--plain-http", "--username", g.User, "--password-stdin")
	for _, version := range []string{"1.0.0", "1.1.0+build"} {
		testenv.Write(t, dir, files{"db.tgz": string(chart(version))})
		testenv.Run(t, dir, "", "helm", "push", "db.tgz", repo, "--plain-http")
	}
	s := session(t, Options{CacheDir: cache, Allow: allow(repo)})
	for version, want := range map[string]string{"": "1.1.0+build", "1.0.0": "1.0.0", "1.0": "1.0.0", "1.1.0+build": "1.1.0+build"} {
		wantChart(t, s, host+"/team", version, want)
	}
	wantError(t, errOf(s.Chart(t.Context(), repo, "db", "1.0.1")), "the nearest are 1.0.0, 1.1.0+build")
	wantError(t, errOf(s.Chart(t.Context(), repo, "none", "1.0.0")), repo+"/none")
	c := &Checkout{session: s}
	wantSource(t, c, repo+"/db", "1.*", "1.1.0+build")
	wantSource(t, c, repo+"/db", must(c.Tree(t.Context(), repo+"/db", "1.0.0", false)).Revision, "1.0.0")

	t.Setenv("HELM_REGISTRY_CONFIG", dir+"/none.json")
	wantChart(t, session(t, Options{CacheDir: cache}), repo, "1.0.0", "1.0.0")
	wantError(t, errOf(session(t, Options{}).Chart(t.Context(), repo, "db", "1.0.0")), "credentials")
	wantChart(t, session(t, withToken(g, "", g.Token)), repo, "1.0.0", "1.0.0")

	helper := fmt.Sprintf("#!/bin/sh\necho '{\"Username\":%q,\"Secret\":%q}'\n", g.User, g.Token)
	check(os.WriteFile(dir+"/docker-credential-test", []byte(helper), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("DOCKER_CONFIG", dir)
	for _, config := range []string{
		fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte(g.User+":"+g.Token))),
		fmt.Sprintf(`{"credHelpers":{%q:"test"}}`, host),
	} {
		testenv.Write(t, dir, files{"config.json": config})
		wantChart(t, session(t, Options{}), repo, "1.0.0", "1.0.0")
	}
}
