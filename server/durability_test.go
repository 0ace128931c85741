package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

// gate serves a values file, and holds back its answers until it is opened, so that checks stay running.
type gate struct {
	url     string
	waiting atomic.Int32
	open    func()
}

// gateTime is a render's time, which also bounds its wait for a URL.
const gateTime = 5 * time.Minute

func newGate(t *testing.T) *gate {
	opened := make(chan struct{})
	g := &gate{open: sync.OnceFunc(func() { close(opened) })}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.waiting.Add(1)
		holdBody(w, r, opened)
		fmt.Fprintln(w, "tag: v2")
	}))
	t.Cleanup(server.Close)
	t.Cleanup(g.open)
	g.url = server.URL
	return g
}

// holdBody sends the header first, as a client waits for that only briefly.
func holdBody(w http.ResponseWriter, r *http.Request, until <-chan struct{}) {
	_ = http.NewResponseController(w).Flush()
	select {
	case <-until:
	case <-r.Context().Done():
	}
}

func (g *gate) holds(t *testing.T, requests int32) {
	t.Helper()
	if !testenv.Eventually(func() bool { return g.waiting.Load() >= requests }) {
		t.Fatal("no check reached the gate")
	}
}

// gatedFiles is a repository whose app reads values from a URL.
func gatedFiles(repoURL, valuesURL string) testenv.Files {
	return testenv.Files{
		"app.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: argocd}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: default}
  source: {repoURL: "` + repoURL + `", path: chart, helm: {valueFiles: ["` + valuesURL + `/values.yaml", ../prod.yaml]}}
`,
		"prod.yaml":               "name: web\n",
		"chart/Chart.yaml":        "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/templates/cm.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Values.name }}}\ndata: {tag: {{ .Values.tag }}}\n",
	}
}

func gatedRepo(t *testing.T) (*testenv.Repo, *gate, store.Request, Options) {
	g := newGate(t)
	repo := testenv.NewRepo(t, gatedFiles(testenv.Origin, g.url))
	request := store.Request{Repo: "file://" + repo.Dir}
	return repo, g, request, Options{Data: t.TempDir(), AllowRepos: []string{request.Repo, g.url}, RenderTime: gateTime}
}

func (s running) accepted(request store.Request) string {
	s.Helper()
	return s.decode(s.call("POST", "/api/v1/checks", body(request)), http.StatusAccepted).ID
}

func (s running) passed(id string) {
	s.Helper()
	if got := s.finished(id); got.Status != store.Done || got.Report.Verdict != "pass" {
		s.Fatalf("got %+v with %+v", got, got.Report)
	}
}

func TestNoCheckIsLostOnSQLiteAcrossAKill(t *testing.T) {
	t.Parallel()
	repo, g, request, options := gatedRepo(t)
	first := startReplica(t, options)
	var ids []string
	for i := range 20 {
		request.Ref = fmt.Sprint("b", i)
		testenv.Run(t, repo.Dir, "", "git", "branch", request.Ref)
		ids = append(ids, first.accepted(request))
	}
	g.holds(t, 2)
	first.stop()
	g.open()
	second := startReplica(t, options)
	for _, id := range ids {
		second.passed(id)
	}
	if got := strings.Count(second.logged(), "took over the job"); got < 2 {
		t.Errorf("%d jobs were taken over", got)
	}
}

func TestACheckThatKeepsKillingTheServiceFails(t *testing.T) {
	t.Parallel()
	_, g, request, options := gatedRepo(t)
	s := startReplica(t, options)
	id := s.accepted(request)
	for attempt := range int32(maxAttempts) {
		g.holds(t, attempt+1)
		s.stop()
		s = startReplica(t, options)
	}
	if got := s.finished(id); got.Status != store.Failed || !strings.Contains(got.Error, "died 5 times") {
		t.Errorf("got %+v", got)
	}
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	_, g, request, options := gatedRepo(t)
	first := startReplica(t, options)
	id := first.accepted(request)
	g.holds(t, 1)
	if err := first.process.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(func() bool { return first.call("GET", "/readyz", "").code == http.StatusServiceUnavailable })
	request.Path = "."
	late := first.accepted(request)
	g.open()
	if err := first.process.Wait(); err != nil || !strings.Contains(first.logged(), "check finished check="+id) {
		t.Fatalf("the running check was not finished before the exit: %v", err)
	}
	second := startReplica(t, options)
	second.passed(id)
	second.passed(late)
}

func TestARunningCheckIsSharedUntilItsBranchMoves(t *testing.T) {
	t.Parallel()
	repo, g, request, options := gatedRepo(t)
	s := start(t, options)
	first := s.accepted(request)
	g.holds(t, 1)
	if s.accepted(request) != first {
		t.Error("an equal request got its own run")
	}
	repo.Commit(testenv.Files{"prod.yaml": "name: other\n"})
	second := s.accepted(request)
	g.open()
	if s.passed(first); s.finished(second).Report.Apps[0].Resources[0].Name != "other" {
		t.Error("a request after a push got the report of the commit before")
	}
}

func TestTwoReplicasOnPostgreSQLWhileOneIsKilled(t *testing.T) {
	t.Parallel()
	const pulls = 200
	fake, g := forgetest.GitHub(t), newGate(t)
	fake.LiftRateLimits()
	account := fake.Account()

	// From the 20th comment on, the forge's replies are held back. One replica has four on their way at most, so by
	// the 24th the doomed one has posted a comment and has not heard of it. It is killed then.
	var victim atomic.Pointer[replica]
	var created atomic.Int32
	killed := make(chan struct{})
	target, _ := url.Parse(account.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		if r := response.Request; r.Method == "POST" && strings.HasSuffix(r.URL.Path, "/comments") {
			if n := created.Add(1); n == 24 {
				victim.Load().stop()
				close(killed)
			} else if n >= 20 {
				select {
				case <-killed:
				case <-r.Context().Done():
				}
			}
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)

	project := fake.NewProject(t, map[string]string{"README.md": "Apps.\n"})
	cloneURL := front.URL + "/" + project.Name() + ".git"
	project.Commit(t, "main", gatedFiles(cloneURL, g.url))
	file := configFile(t, fmt.Sprintf(`allowRepos: [%q, %q]
forges: [{name: hub, kind: github, url: %q, tokenFile: token, webhookSecretFile: secret, projects: [{name: %q}]}]`,
		cloneURL, g.url, front.URL, project.Name()))
	testenv.Write(t, filepath.Dir(file), testenv.Files{"token": account.Token, "secret": account.WebhookSecret})
	options := Options{ConfigFile: file, RenderTime: gateTime, DatabaseURL: testenv.StartPostgres(t).URL}
	doomed, survivor := startReplica(t, options), startReplica(t, options)
	victim.Store(&doomed)

	heads := map[int]string{}
	for i := range pulls {
		project.SendWebhooks(t, []replica{doomed, survivor}[i%2].url+"/webhooks/hub")
		branch := fmt.Sprint("b", i)
		head := project.Commit(t, branch, map[string]string{"prod.yaml": "name: " + branch + "\n"})
		heads[project.Open(t, branch)] = head
	}
	testenv.Eventually(func() bool { return survivor.count("") >= pulls })
	g.open()

	for number, head := range heads {
		if !testenv.Eventually(func() bool { return project.Status(t, head).State == "success" }) {
			t.Fatalf("pull request %d has the status %+v", number, project.Status(t, head))
		}
	}
	for number := range heads {
		if comments := project.Comments(t, number); len(comments) != 1 {
			t.Errorf("pull request %d has %d comments", number, len(comments))
		}
	}
	if all, done := survivor.count(""), survivor.count("done"); done != all || done < pulls {
		t.Errorf("%d of %d checks are done", done, all)
	}
	if created.Load() != pulls || !strings.Contains(survivor.logged(), "took over the job") {
		t.Errorf("%d comments were posted, or the replica was not killed at work", created.Load())
	}
}

// count returns how many checks have a status, or any.
func (s running) count(status string) (n int) {
	for after := ""; ; {
		var page struct {
			Checks []result
			Next   string
		}
		r := s.call("GET", "/api/v1/checks?limit=100&status="+status+"&after="+after, "")
		if err := json.Unmarshal([]byte(r.body), &page); err != nil || r.code != http.StatusOK {
			s.Fatal(r)
		}
		if n, after = n+len(page.Checks), page.Next; after == "" {
			return n
		}
	}
}
