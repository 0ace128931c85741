package server

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

const chartChecksPath = "/api/v1/chart-checks"

// serveDBChart returns the URL of a Helm repository with the chart db, and the folder that it serves.
func serveDBChart(t *testing.T) (url, dir string) {
	dir = t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"db/Chart.yaml":  "apiVersion: v2\nname: db\nversion: 1.0.0\n",
		"db/values.yaml": "phrase: none\nsize: 1\n",
		"db/templates/db.yaml": `{{ if lt (int .Values.size) 1 }}{{ fail (print "size is too small for " .Values.password) }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
data: {phrase: {{ .Values.phrase | b64enc }}, other: {{ .Values.password | default "none" | b64enc }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "kube-{{ .Capabilities.KubeVersion.Minor }}"}
data: {size: {{ .Values.size | quote }}}
`,
	})
	testenv.Run(t, dir, "", "helm", "package", "db")
	testenv.Run(t, dir, "", "helm", "repo", "index", ".")
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL, dir
}

func (r chartRequest) json() string {
	data, _ := json.Marshal(r)
	return string(data)
}

func TestChartCheckStoresNoSecret(t *testing.T) {
	t.Parallel()
	url, _ := serveDBChart(t)
	options := Options{Data: t.TempDir(), AllowRepos: []string{url}}
	s := startAPI(t, options)
	// One is secret by where it goes, and one by its name too.
	const phrase, password = "correct-horse-battery", "hunter2-hunter2"
	request := chartRequest{Chart: "db", Repo: url, Version: "1.0.0", Release: "main", Namespace: "data", KubeVersion: "1.31.0",
		Values: "phrase: " + phrase + "\npassword: " + password + "\nsizes: 3\n"}
	answer := s.call("POST", chartChecksPath+"?wait=true", request.json())
	got := s.decode(answer, http.StatusOK)
	if got.Status != store.Done || got.Report.Live != "" || !strings.Contains(answer.body, `"name":"kube-31"`) {
		t.Fatalf("got %s", answer.body)
	}
	app := got.Report.Apps[0]
	if app.Name != "main" || app.Namespace != "data" || len(app.Findings) != 1 || app.Findings[0].Causes[0].File != "values.yaml" || app.Findings[0].Causes[0].Line != 3 {
		t.Errorf("got %+v", app)
	}
	if again := s.decode(s.call("POST", "/api/v1/checks/"+got.ID+"/rerun?wait=true", ""), http.StatusOK); again.Report == nil || again.Report.Verdict != got.Report.Verdict {
		t.Errorf("the re-run is %+v", again)
	}
	fromForm := s.ledTo(s.submit("/chart-checks", "chart", request.Chart, "repo", request.Repo, "version", request.Version, "values", request.Values))
	s.finished(fromForm)
	shown := s.call("GET", checkPath(fromForm)+"/apps/0", "")
	s.wantPage(shown, http.StatusOK, "values.yaml")
	page := shown.body + s.call("GET", checkPath(got.ID)+"/apps/0", "").body
	request.Values += "size: 0\n"
	failure := s.call("POST", chartChecksPath, request.json())
	s.refused(failure, http.StatusUnprocessableEntity, "size is too small")
	if ids, _ := s.listed(""); len(ids) != 3 {
		t.Errorf("the stored checks are %q", ids)
	}

	s.stop()
	seen := answer.body + page + failure.body + readAllFiles(t, options.Data)
	for _, secret := range []string{phrase, password, base64.StdEncoding.EncodeToString([]byte(phrase))} {
		if strings.Contains(seen, secret) {
			t.Errorf("%s was shown or stored", secret)
		}
	}
}

func readAllFiles(t *testing.T, dir string) string {
	var all strings.Builder
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		all.Write(data)
		return err
	})
	if err != nil || all.Len() == 0 {
		t.Fatalf("read %d bytes: %v", all.Len(), err)
	}
	return all.String()
}

func TestChartCheckRefusals(t *testing.T) {
	t.Parallel()
	url, dir := serveDBChart(t)
	s := startIdle(t, Options{AllowRepos: []string{url + "/", "file://" + filepath.ToSlash(dir) + "/*"}})
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a host off the allow-list was asked") }))
	defer other.Close()
	registry := strings.Replace(other.URL, "http", "oci", 1)
	for _, c := range []struct {
		request chartRequest
		code    int
		detail  string
	}{
		{chartRequest{Repo: url}, 400, "is needed"},
		{chartRequest{Chart: filepath.Join(dir, "db")}, 400, "oci://"},
		{chartRequest{Chart: filepath.Join(dir, "db-1.0.0.tgz")}, 400, "oci://"},
		{chartRequest{Chart: "percona/db"}, 400, "oci://"},
		{chartRequest{Chart: url + "/db-1.0.0.tgz"}, 400, "oci://"},
		{chartRequest{Chart: "db", Repo: "@percona"}, 400, "must be an https://"},
		{chartRequest{Chart: "db", Repo: "alias:percona"}, 400, "must be an https://"},
		{chartRequest{Chart: "db", Repo: "file://" + filepath.ToSlash(dir)}, 400, "must be an https://"},
		{chartRequest{Chart: "../db", Repo: url}, 400, "name of a chart"},
		{chartRequest{Chart: "db", Repo: strings.Replace(url, "//", "//me:hunter2@", 1)}, 400, "credentials"},
		{chartRequest{Chart: registry + "/db?token=hunter2"}, 400, "credentials"},
		{chartRequest{Chart: "db", Repo: other.URL}, 403, "allow-list"},
		{chartRequest{Chart: registry + "/db"}, 403, "allow-list"},
		{chartRequest{Chart: "db", Repo: url, Release: "Main"}, 400, "release"},
		{chartRequest{Chart: "db", Repo: url, Namespace: "a/b"}, 400, "namespace"},
		{chartRequest{Chart: "db", Repo: url, Values: strings.Repeat("#", maxValuesBytes+1)}, 413, "1 MiB"},
		{chartRequest{Chart: "none", Repo: url, Values: "size: 1"}, 422, "none"},
		{chartRequest{Chart: "db", Repo: url, Version: "2.0.0", Values: "size: 1"}, 422, "2.0.0"},
		{chartRequest{Chart: "db", Repo: url, KubeVersion: "newest", Values: "size: 1"}, 422, "newest"},
		{chartRequest{Chart: "db", Repo: url, Values: "password: [hunter2"}, 422, "values.yaml"},
	} {
		got := s.call("POST", chartChecksPath, c.request.json())
		if s.refused(got, c.code, c.detail); strings.Contains(got.body, "hunter2") {
			t.Errorf("got %s", got.body)
		}
	}
	s.refused(s.call("POST", chartChecksPath, `{"chart": "db", "cluster": "prod"}`), http.StatusBadRequest, "unknown field")
	if ids, _ := s.listed(""); len(ids) != 0 {
		t.Errorf("refused checks were stored: %q", ids)
	}
	for _, values := range []string{"", "#" + strings.Repeat("<", maxValuesBytes-1)} {
		s.decode(s.call("POST", chartChecksPath, chartRequest{Chart: "db", Repo: url, Values: values}.json()), http.StatusAccepted)
	}
}

func TestChartChecksAreBounded(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-release
		http.NotFound(w, r)
	}))
	defer stalled.Close()
	s := startIdle(t, Options{AllowRepos: []string{stalled.URL}})
	answers := make(chan reply)
	for range maxChartRequests + 1 {
		go func() {
			answers <- s.call("POST", chartChecksPath, chartRequest{Chart: "db", Repo: stalled.URL, Values: "size: 1"}.json())
		}()
	}
	s.refused(<-answers, http.StatusTooManyRequests, "too many charts")
	close(release)
	for range maxChartRequests {
		s.refused(<-answers, http.StatusUnprocessableEntity, "")
	}
}
