package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// podSecrets is what a user keeps in Secrets, by name and key.
type podSecrets map[string]testenv.Files

// mountVolumes does what a kubelet would, below a folder. It returns the rewriting of the pod's paths to there.
func mountVolumes(t *testing.T, chart ownChart, secrets podSecrets) *strings.Replacer {
	t.Helper()
	root, volumes, mounts := t.TempDir(), map[string]object.Object{}, chart.container().Maps("volumeMounts")
	for _, volume := range chart.pod().Maps("spec", "volumes") {
		volumes[volume.Str("name")] = volume
	}
	var pairs []string
	for _, mount := range mounts {
		path := mount.Str("mountPath")
		pairs = append(pairs, "="+path, "="+root+path, " "+path, " "+root+path)
	}
	moved := strings.NewReplacer(pairs...)
	for _, mount := range mounts {
		dir, volume := filepath.Join(root, mount.Str("mountPath")), volumes[mount.Str("name")]
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		testenv.Write(t, dir, secrets[volume.Str("secret", "secretName")])
		if config := chart["ConfigMap"]; volume.Str("configMap", "name") == config.Name() {
			for name := range config.Map("data") {
				testenv.Write(t, dir, testenv.Files{name: moved.Replace(config.Str("data", name))})
			}
		}
	}
	return moved
}

// podProcess is the chart's container, run as a plain process.
type podProcess struct{ url string }

// runPod starts the service with the chart's arguments, variables and files, but on loopback, and waits for its probes.
func (c installedChart) runPod(t *testing.T, chart ownChart, secrets podSecrets) podProcess {
	t.Helper()
	container, moved := chart.container(), mountVolumes(t, chart, secrets)
	// A pod's token lies at a fixed path. A kubeconfig for the same server, with the same account, stands in for it.
	api, err := url.Parse(c.Server)
	if err != nil {
		t.Fatal(err)
	}
	env := []string{"KUBERNETES_SERVICE_HOST=" + api.Hostname(), "KUBERNETES_SERVICE_PORT=" + api.Port(), "KUBECONFIG=" + c.account}
	for _, variable := range container.Maps("env") {
		from := variable.Map("valueFrom", "secretKeyRef")
		env = append(env, variable.Str("name")+"="+variable.Str("value")+secrets[from.Str("name")][from.Str("key")])
	}
	port, _ := container.Maps("ports")[0].Int("containerPort")
	address, args := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t)), container.Strings("args")
	for i, arg := range args {
		if args[i] = moved.Replace(arg); strings.HasPrefix(arg, "--listen") {
			if arg != fmt.Sprintf("--listen=:%d", port) {
				t.Fatalf("%s is not the container's port on every address", arg)
			}
			args[i] = "--listen=" + address
		}
	}
	var log strings.Builder
	cmd := newProgram(t, t.TempDir(), env...).command(args...)
	cmd.Stderr, cmd.Cancel = &log, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	t.Cleanup(func() {
		<-exited
		if first, _, _ := strings.Cut(log.String(), "\n"); !cmd.ProcessState.Success() || !json.Valid([]byte(first)) {
			t.Errorf("want logs in JSON and a clean exit on SIGTERM, got %s", cmd.ProcessState)
		}
		wantText(t, log.String(), `"msg":"started","version":`)
		if t.Failed() {
			t.Logf("the service's log:\n%s", &log)
		}
	})
	p := podProcess{"http://" + address}
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		status := 0
		testenv.Eventually(func() bool {
			status, _ = p.ask(t, container.Str(probe, "httpGet", "path"), "", "")
			return status == http.StatusOK || len(exited) > 0
		})
		if status != http.StatusOK {
			t.Fatalf("the %s gets %d", probe, status)
		}
	}
	return p
}

// ask posts where there is a body. The status is 0 where nothing answers.
func (p podProcess) ask(t *testing.T, path, token, body string) (status int, answer []byte) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(t.Context(), method, p.url+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil
	}
	defer resp.Body.Close()
	answer, _ = io.ReadAll(resp.Body)
	return resp.StatusCode, answer
}

func (c installedChart) wantServiceChecks(t *testing.T, repo *testenv.Repo) {
	t.Helper()
	const token = "a-token-for-the-api"
	address := "file://" + repo.Dir
	chart := renderOwnChart(t, fmt.Sprintf("config: {allowRepos: [%q]}", address))
	p := c.runPod(t, chart, podSecrets{"driftlens": {"token": token}})
	request := fmt.Sprintf(`{"repo": %q}`, address)
	if status, _ := p.ask(t, "/api/v1/checks", "", request); status != http.StatusUnauthorized {
		t.Errorf("a request with no token gets %d", status)
	}
	var answer struct{ Report report.Report }
	_, text := p.ask(t, "/api/v1/checks?wait=true", token, request)
	if err := json.Unmarshal(text, &answer); err != nil || !hasDrift(answer.Report.Apps, "Deployment") {
		t.Errorf("want the cluster's scaled Deployment, got %v in:\n%s", err, text)
	}
}

func (c installedChart) wantServiceStartsOnPostgres(t *testing.T) {
	t.Helper()
	secrets := podSecrets{
		"driftlens": {"token": "a-token-for-the-api", "oidc": "a-client-secret"},
		"forge":     {"token": "a-token-for-the-forge", "webhook": "a-secret-for-webhooks", "key": "unused"},
		"metrics":   {"token": "a-token-for-prometheus"},
		"database":  {"uri": testenv.StartPostgres(t).URL},
	}
	// The forge, the issuer and the chat are one server of our own, which knows nothing.
	nobody := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nobody.Close)
	secrets["chat"] = testenv.Files{"url": nobody.URL}
	chart := renderOwnChart(t, strings.ReplaceAll(ownPostgresValues, "peer.example.com", nobody.Listener.Addr().String()))
	p := c.runPod(t, chart, secrets)
	endpoint := chart["ServiceMonitor"].Maps("spec", "endpoints")[0]
	login := endpoint.Map("authorization", "credentials")
	_, metrics := p.ask(t, endpoint.Str("path"), secrets[login.Str("name")][login.Str("key")], "")
	wantText(t, string(metrics), "driftlens_http_requests_total")
}
