package server

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/testenv"
)

const (
	botPublicURL = "https://driftlens.example.com"
	// botLiveOnly is in the cluster's snapshot and nowhere in Git.
	botLiveOnly = "set-by-hand"
	// botPrivateOnly is in a values file that only a configured credential can read.
	botPrivateOnly   = "for-members"
	botValuesLogin   = "values-password-1234"
	botBadValues     = "replicas: -1\n"
	botWebDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: "web:1", args: [{{ .Values.greeting | quote }}]}
`
)

// botService is a service with one forge, beside a server of values files.
type botService struct {
	url, valuesURL string
	forge          forgetest.Server
	log            *logLines
	cleanup        func(func())
	// held has a channel for each path whose requests wait until it is closed.
	held sync.Map
	// valuesLogins counts the logins for private.yaml, which only one test reads.
	valuesLogins atomic.Int32
}

// startBot takes the YAML of the forge's projects, and more of the configuration.
func startBot(t *testing.T, forge forgetest.Server, projects, more string) *botService {
	b := &botService{forge: forge, log: &logLines{}, cleanup: t.Cleanup}
	values := httptest.NewServer(http.HandlerFunc(b.serveValues))
	t.Cleanup(values.Close)
	b.valuesURL = values.URL

	account, dir := forge.Account(), t.TempDir()
	login := "tokenFile: token"
	if account.AppID != 0 {
		login = fmt.Sprintf("app: {id: %d, privateKeyFile: key}", account.AppID)
	}
	live := strings.NewReplacer("{{ .Values.replicas }}", "1", "{{ .Values.greeting | quote }}", botLiveOnly,
		"namespace: default}", `namespace: default, annotations: {argocd.argoproj.io/tracking-id: "web:apps/Deployment:default/web"}}`)
	testenv.Write(t, dir, testenv.Files{
		"token": account.Token + "\n", "key": string(account.AppKey) + "\n", "hook": account.WebhookSecret, "password": botValuesLogin,
		"live.yaml": live.Replace(botWebDeployment),
		"config.yaml": fmt.Sprintf(`publicURL: %s
allowRepos: [%q]
credentials: [{url: %[2]q, username: reader, passwordFile: password}]
clusters: [{name: prod, server: "https://kubernetes.default.svc", snapshot: live.yaml}]
forges:
  - {name: home, kind: %[4]s, url: %[3]q, %[5]s, webhookSecretFile: hook, projects: %[6]s}
%[7]s`, botPublicURL, values.URL, account.URL, account.Kind, login, projects, more),
	})
	b.url = start(t, Options{
		ConfigFile: filepath.Join(dir, "config.yaml"), RenderTime: gateTime, Log: slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), b.log), nil)),
	}).url
	return b
}

func (b *botService) serveValues(w http.ResponseWriter, r *http.Request) {
	if gate, ok := b.held.Load(r.URL.Path); ok {
		holdBody(w, r, gate.(chan struct{}))
	}
	if !strings.HasPrefix(r.URL.Path, "/private") {
		_, _ = io.WriteString(w, "greeting: public\n")
	} else if _, password, _ := r.BasicAuth(); password != botValuesLogin {
		w.WriteHeader(http.StatusUnauthorized)
	} else {
		if r.URL.Path == "/private.yaml" {
			b.valuesLogins.Add(1)
		}
		_, _ = io.WriteString(w, "greeting: "+botPrivateOnly+"\n")
	}
}

// hold returns the URL of a values file that keeps a check running until release is called.
func (b *botService) hold(t *testing.T) (url string, release func()) {
	gate, path := make(chan struct{}), "/"+t.Name()+".yaml"
	b.held.Store(path, gate)
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return b.valuesURL + path, release
}

type botDelivery struct {
	header http.Header
	body   []byte
}

// botProject is a project whose webhooks are recorded on their way to the service.
type botProject struct {
	forgetest.Project
	t       *testing.T
	service *botService

	mu         sync.Mutex
	deliveries []botDelivery
}

// newProject returns a project with one app, web, whose values are in values.yaml.
func (b *botService) newProject(t *testing.T) *botProject {
	project := b.forge.NewProject(t, nil)
	files := map[string]string{
		"README.md":                "Our apps.\n",
		"values.yaml":              "replicas: 1\n",
		"chart/Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/values.yaml":        "replicas: 1\ngreeting: hello\npassword: none\n",
		"chart/templates/web.yaml": botWebDeployment,
		"chart/templates/key.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData: {password: {{ .Values.password | quote }}}\n",
	}
	maps.Copy(files, botApp(project.CloneURL()))
	project.Commit(t, "main", files)
	return b.connect(t, project)
}

func botApp(repo string, moreValues ...string) map[string]string {
	return map[string]string{"apps/web.yaml": fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: default}
  source: {repoURL: %q, targetRevision: main, path: chart, helm: {valueFiles: ["%s"]}}
`, repo, strings.Join(append([]string{"../values.yaml"}, moreValues...), `", "`))}
}

func (b *botService) connect(t *testing.T, project forgetest.Project) *botProject {
	p := &botProject{Project: project, t: t, service: b}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		d := botDelivery{r.Header.Clone(), body}
		p.mu.Lock()
		p.deliveries = append(p.deliveries, d)
		p.mu.Unlock()
		w.WriteHeader(b.deliver("home", d))
	}))
	// A forge may send the news of our own comment after the test has ended.
	b.cleanup(relay.Close)
	p.SendWebhooks(t, relay.URL)
	return p
}

// deliver returns the service's status, or 502.
func (b *botService) deliver(forge string, d botDelivery) int {
	request, _ := http.NewRequest(http.MethodPost, b.url+"/webhooks/"+forge, bytes.NewReader(d.body))
	request.Header, request.Close = d.header.Clone(), true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return http.StatusBadGateway
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (p *botProject) client() running { return running{T: p.t, url: p.service.url} }

func (p *botProject) received() []botDelivery {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.deliveries
}

func (p *botProject) propose(branch string, files map[string]string) (number int, sha string) {
	sha = p.Commit(p.t, branch, files)
	return p.Open(p.t, branch), sha
}

// logged counts the lines of the log that hold a message about this project.
func (p *botProject) logged(message string) (n int) {
	for _, line := range p.service.log.all() {
		if strings.Contains(line, message) && (strings.Contains(line, p.Name()+"#") || strings.Contains(line, p.Name()+"\n")) {
			n++
		}
	}
	return n
}

func (p *botProject) await(message string, times int) {
	p.t.Helper()
	if !testenv.Eventually(func() bool { return p.logged(message) >= times }) {
		p.t.Fatalf("the log has %q %d times, want %d", message, p.logged(message), times)
	}
}

// wantResult waits until the project has had so many results, and then looks at a commit's status.
func (p *botProject) wantResult(nth int, sha, state string) forgetest.Status {
	p.t.Helper()
	p.await("published a result", nth)
	status := p.Status(p.t, sha)
	if status.State != state {
		p.t.Fatalf("the status is %+v, want %s", status, state)
	}
	return status
}

func (p *botProject) awaitPending(sha string) {
	p.t.Helper()
	if !testenv.Eventually(func() bool { return p.Status(p.t, sha).State != "" }) || p.Status(p.t, sha).State != "pending" {
		p.t.Fatalf("the status is %+v, want pending", p.Status(p.t, sha))
	}
}

// comment returns the bot's only comment, which must hold the parts.
func (p *botProject) comment(number int, parts ...string) forgetest.Comment {
	p.t.Helper()
	var ours []forgetest.Comment
	for _, c := range p.Comments(p.t, number) {
		if c.ByBot {
			ours = append(ours, c)
		}
	}
	if len(ours) != 1 {
		p.t.Fatalf("the bot has %d comments: %+v", len(ours), ours)
	}
	for _, part := range parts {
		if !strings.Contains(ours[0].Body, part) {
			p.t.Errorf("the comment lacks %q:\n%s", part, ours[0].Body)
		}
	}
	return ours[0]
}

// linked returns the check that a status links to, and its JSON.
func (p *botProject) linked(status forgetest.Status) (result, string) {
	p.t.Helper()
	id, ok := strings.CutPrefix(status.URL, botPublicURL+"/checks/")
	if !ok {
		p.t.Fatalf("the status links to %q", status.URL)
	}
	s := p.client()
	reply := s.call("GET", "/api/v1/checks/"+id, "")
	return s.decode(reply, http.StatusOK), reply.body
}
