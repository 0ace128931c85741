package server

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestMain(m *testing.M) {
	check.ServeIfChild()
	serveIfReplica()
	testenv.Overlap()
	os.Exit(m.Run())
}

const prodValues = "# Production.\nreplicas: 2\ngreeting: hello\n"

func newRepo(t *testing.T) (repo *testenv.Repo, url string) {
	repo = testenv.NewRepo(t, testenv.Files{
		"apps/web.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: default}
  source:
    repoURL: ` + testenv.Origin + `
    targetRevision: HEAD
    path: chart
    helm: {valueFiles: [../envs/common.yaml, ../envs/prod.yaml]}
`,
		"envs/common.yaml":  "replicas: 1\ngreeting: hi\n\ntag: v1\n",
		"envs/prod.yaml":    prodValues,
		"chart/Chart.yaml":  "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/values.yaml": "replicas: 1\ngreeting: none\ntag: v0\n",
		"chart/templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:{{ .Values.tag }}
          args: [{{ .Values.greeting | quote }}]
`,
	})
	return repo, "file://" + filepath.ToSlash(repo.Dir)
}

func configFile(t *testing.T, text string) string {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{"config.yaml": text, "live.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: default}\n"})
	return filepath.Join(dir, "config.yaml")
}

// running is a service as its client sees it.
type running struct {
	*testing.T
	url  string
	stop func()
	// contract, if set, is what every exchange with the API is held to.
	contract *contract
}

func start(t *testing.T, options Options) running {
	t.Helper()
	listening, ended := make(chan string, 1), make(chan error, 1)
	options.Listen, options.Listening = "127.0.0.1:0", func(url string) { listening <- url }
	options.Log = cmp.Or(options.Log, slog.New(slog.NewTextHandler(t.Output(), nil)))
	if options.Data == "" {
		options.Data = t.TempDir()
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended <- Run(ctx, options) }()
	s := running{T: t, stop: sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})}
	select {
	case s.url = <-listening:
	case err := <-ended:
		t.Fatalf("the service did not start: %v", err)
	}
	t.Cleanup(s.stop)
	return s
}

type reply struct {
	code   int
	header http.Header
	body   string
}

// call sends a request, and follows no redirect; headers are names and values in turn.
func (s running) call(method, path, body string, headers ...string) reply {
	s.Helper()
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		s.Fatal(err)
	}
	got := reply{response.StatusCode, response.Header, string(data)}
	if s.contract != nil && !isPage(path) {
		s.holdToContract(httptest.NewRequest(method, path, strings.NewReader(body)), got)
	}
	return got
}

type result struct {
	ID, URL, Error string
	Status         store.Status
	Report         *report.Report
}

func (s running) decode(r reply, code int) (out result) {
	s.Helper()
	if err := json.Unmarshal([]byte(r.body), &out); err != nil || r.code != code {
		s.Fatalf("got %d, want %d: %s", r.code, code, r.body)
	}
	return out
}

func body(request store.Request) string {
	data, _ := json.Marshal(request)
	return string(data)
}

func (s running) check(request store.Request) result {
	s.Helper()
	return s.decode(s.call("POST", "/api/v1/checks?wait=true", body(request)), http.StatusOK)
}

func (s running) finished(id string) (out result) {
	s.Helper()
	testenv.Eventually(func() bool {
		out = s.decode(s.call("GET", "/api/v1/checks/"+id, ""), http.StatusOK)
		return out.Status.Finished()
	})
	return out
}
