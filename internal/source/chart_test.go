package source

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

// chartFolder is a Helm repository whose index puts prefix before each archive's name.
func chartFolder(t *testing.T, prefix string) string {
	dir, index := t.TempDir(), "apiVersion: v1\nentries:\n  db:\n"
	for _, version := range []string{"1.0.0", "1.2.0", "1.10.0", "1.2.1+build", "2.0.0-rc.1"} {
		name := "db-" + version + ".tgz"
		index += fmt.Sprintf("  - {version: %s, digest: %q, urls: [%q]}\n", version, digest(chart(version)), prefix+name)
		testenv.Write(t, dir, files{name: string(chart(version)), "index.yaml": index})
	}
	return dir
}

func serveCharts(t *testing.T, prefix string) *server {
	return serve(t, http.FileServer(http.Dir(chartFolder(t, prefix))))
}

func useHelmRepos(t *testing.T, entries string) {
	dir := t.TempDir()
	testenv.Write(t, dir, files{"repositories.yaml": "repositories: [" + entries + "]"})
	t.Setenv("HELM_CONFIG_HOME", dir)
}

func TestChartVersions(t *testing.T) {
	repo, s := serveCharts(t, ""), session(t, Options{})
	var group sync.WaitGroup
	for version, want := range map[string]string{
		"": "1.10.0", "*": "1.10.0", "1.0.0": "1.0.0", "v1.0.0": "1.0.0", "1.2": "1.2.1+build", "~1.2.0": "1.2.1+build", ">=2.0.0-0": "2.0.0-rc.1",
	} {
		group.Go(func() { wantChart(t, s, repo.URL+"/", version, want) })
	}
	group.Wait()
	if got := repo.requests.Load(); got != 5 {
		t.Errorf("%d requests for one index and four archives", got)
	}
	wantError(t, errOf(s.Chart(t.Context(), repo.URL, "db", "1.1.0")), `no version "1.1.0"; the nearest are 1.0.0, 1.2.0, 1.2.1+build`)
	wantError(t, errOf(s.Chart(t.Context(), repo.URL, "other", "")), `no chart named "other"`)
	wantError(t, errOf(s.Chart(t.Context(), repo.URL+"/x", "db", "")), "/x/index.yaml: HTTP 404")
	wantError(t, errOf(s.Chart(t.Context(), "@none", "db", "")), "helm repo add")
}

func TestChartCache(t *testing.T) {
	repo, options := serveCharts(t, ""), Options{CacheDir: t.TempDir()}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { wantChart(t, session(t, options), repo.URL, "", "1.10.0") })
	}
	group.Wait()
	repo.requests.Store(0)
	wantChart(t, session(t, options), repo.URL, "1.10.0", "1.10.0")
	for _, pattern := range []string{repo.URL + "/other", repo.URL + "/index.yaml"} {
		wantRequests := repo.requests.Load()
		_, err := session(t, Options{CacheDir: options.CacheDir, Allow: allow(pattern)}).Chart(t.Context(), repo.URL, "db", "1.10.0")
		if !errors.Is(err, errNotAllowed) || wantRequests != 0 {
			t.Errorf("%d requests; %v", wantRequests, err)
		}
	}
	damage(t, options.CacheDir, "*", func(data []byte) []byte { return data[:len(data)-1] })
	wantChart(t, session(t, options), repo.URL, "1.10.0", "1.10.0")
	wantChart(t, session(t, Options{CacheDir: os.DevNull + "/cache"}), repo.URL, "1.10.0", "1.10.0")
	repo.Close()
	wantChart(t, session(t, options), repo.URL, "1.10.0", "1.10.0")
}

func TestChartFaults(t *testing.T) {
	dir := chartFolder(t, "")
	repo := serve(t, http.FileServer(http.Dir(dir)))
	get := func() error { return errOf(session(t, Options{}).Chart(t.Context(), repo.URL, "db", "1.0.0")) }
	repo.failNext(429, 0, 503)
	wantChart(t, session(t, Options{}), repo.URL, "1.0.0", "1.0.0")
	repo.failNext(500, 500, 500, 500)
	wantError(t, get(), "HTTP 500")
	damage(t, dir, "*.tgz", truncate)
	wantError(t, get(), "digest")
	testenv.Write(t, dir, files{"index.yaml": "<html>Sign in</html>"})
	wantError(t, get(), "not the index of a Helm repository")
	local := serveCharts(t, "file://"+dir+"/")
	wantError(t, errOf(session(t, Options{}).Chart(t.Context(), local.URL, "db", "")), "not supported")
}

func TestChartMirror(t *testing.T) {
	const public = "https://charts.invalid/stable"
	for _, prefix := range []string{"", public + "/"} {
		for _, to := range []string{serveCharts(t, prefix).URL, chartFolder(t, prefix)} {
			wantChart(t, session(t, Options{Mirrors: []Mirror{{public, to}}, Allow: allow(public)}), public, "1.0.0", "1.0.0")
		}
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	storage := serveCharts(t, "")
	var seen sync.Map
	storage.fault.Store(fault(func(_ http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		seen.Store("password", password)
		return false
	}))
	for _, c := range []struct {
		prefix  string
		passAll bool
		want    string
	}{{"", false, ""}, {"", true, ""}, {storage.URL + "/", false, ""}, {storage.URL + "/", true, "secret"}} {
		repo := serveCharts(t, c.prefix)
		repo.fault.Store(fault(func(w http.ResponseWriter, r *http.Request) bool {
			if _, password, _ := r.BasicAuth(); password != "secret" {
				w.WriteHeader(http.StatusUnauthorized)
			} else if r.URL.Path != "/index.yaml" {
				http.Redirect(w, r, storage.URL+r.URL.Path+"?signature=secret", http.StatusFound)
			} else {
				return false
			}
			return true
		}))
		useHelmRepos(t, fmt.Sprintf("{name: mine, url: %q, username: u, password: secret, pass_credentials_all: %v}", repo.URL, c.passAll))
		wantChart(t, session(t, Options{}), "alias:mine", "1.0.0", "1.0.0")
		if got, _ := seen.LoadAndDelete("password"); got != c.want {
			t.Errorf("%+v: the other host saw %q", c, got)
		}
		_, err := session(t, Options{Allow: allow(repo.URL)}).Chart(t.Context(), repo.URL, "db", "1.0.0")
		if _, reached := seen.Load("password"); reached || !errors.Is(err, errNotAllowed) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: reached %v; %v", c, reached, err)
		}
	}
}

func TestTLS(t *testing.T) {
	dir := chartFolder(t, "")
	repo := httptest.NewTLSServer(http.FileServer(http.Dir(dir)))
	defer repo.Close()
	testenv.Write(t, dir, files{"ca": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: repo.Certificate().Raw}))})
	wantError(t, errOf(session(t, Options{}).Chart(t.Context(), repo.URL, "db", "")), "certificate")
	wantChart(t, session(t, Options{Credentials: []Credential{{URL: repo.URL, CAFile: dir + "/ca"}}}), repo.URL, "", "1.10.0")
	for _, setting := range []string{"caFile: " + dir + "/ca", "insecure_skip_tls_verify: true"} {
		useHelmRepos(t, fmt.Sprintf("{url: %q, %s}", repo.URL, setting))
		wantChart(t, session(t, Options{}), repo.URL, "", "1.10.0")
	}
}

func TestURL(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, files{"values.yaml": "a: 1", "big": ""})
	check(os.Truncate(dir+"/big", maxFileSize+1))
	site, s := serve(t, http.FileServer(http.Dir(dir))), session(t, Options{})
	wantList(t, []string{string(must(s.URL(t.Context(), site.URL+"/values.yaml")))}, "a: 1")
	wantError(t, errOf(s.URL(t.Context(), site.URL+"/big")), "larger than 64 MiB")
	wantError(t, errOf(s.URL(t.Context(), "file://"+dir+"/values.yaml")), "not an http or https URL")
	wantError(t, errOf(s.URL(t.Context(), serve(t, http.RedirectHandler("/", http.StatusFound)).URL)), "too many redirects")
	if _, err := s.URL(t.Context(), site.URL+"/none?token=secret"); !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "secret") {
		t.Errorf("a missing file: %v", err)
	}
}

// Gitea neither redirects blobs nor has a token service elsewhere, as the large registries do.
func TestRegistryWithOtherHosts(t *testing.T) {
	layer := tgz(files{"v": "artifact"})
	manifest := fmt.Sprintf(`{"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar+gzip","digest":"sha256:%s","size":%d}]}`, digest(layer), len(layer))
	tokens := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"token":"t"}`) }))
	storage := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		_, _ = w.Write(layer)
	}))
	registry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer t":
			w.Header().Set("Www-Authenticate", fmt.Sprintf("Bearer realm=%q", tokens.URL+"/token"))
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/v2/app/manifests/latest":
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			fmt.Fprint(w, manifest)
		default:
			http.Redirect(w, r, storage.URL+"/blob?signature=secret", http.StatusTemporaryRedirect)
		}
	}))
	url := strings.Replace(registry.URL, "http", "oci", 1) + "/app"
	patterns := []string{url}
	for _, next := range []*server{tokens, storage} {
		_, err := elsewhere(t, Options{Allow: allow(patterns...)}).Tree(t.Context(), url, "", false)
		if wantError(t, err, next.URL); !errors.Is(err, errNotAllowed) || next.requests.Load() != 0 || strings.Contains(err.Error(), "secret") {
			t.Errorf("%d requests; %v", next.requests.Load(), err)
		}
		patterns = append(patterns, next.URL)
	}
	registry.failNext(503)
	storage.fault.Store(fault(func(w http.ResponseWriter, _ *http.Request) bool {
		storage.failNext(502)
		w.Header().Set("Content-Length", fmt.Sprint(len(layer)))
		_, _ = w.Write(truncate(layer))
		return true
	}))
	c := elsewhere(t, Options{Allow: allow(patterns...)})
	wantSource(t, c, url, "", "artifact")
	wantError(t, errOf(c.session.Chart(t.Context(), url+":latest", "", "")), "not a Helm chart")
}
