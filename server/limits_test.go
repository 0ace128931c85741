package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

func TestTheServiceAnswersThroughRendersThatPassTheirLimits(t *testing.T) {
	repo, url := newRepo(t)
	web, err := os.ReadFile(filepath.Join(repo.Dir, "apps/web.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	repo.Git("checkout", "-b", "excess")
	for name, template := range map[string]string{"loop": "{{ range 9000000000000 }}{{ end }}", "memory": `{{ repeat 8000000000 "x" }}`} {
		repo.Commit(testenv.Files{
			"apps/" + name + ".yaml":     strings.NewReplacer("name: web", "name: "+name, "path: chart", "path: "+name).Replace(string(web)),
			name + "/Chart.yaml":         "apiVersion: v2\nname: excess\nversion: 1.0.0\n",
			name + "/templates/all.yaml": template,
		})
	}
	s := start(t, Options{AllowRepos: []string{url}, RenderTime: 3 * time.Second, RenderMemory: 256 << 20})

	got := s.decode(s.call("POST", "/api/v1/checks", body(store.Request{Repo: url, Ref: "excess"})), http.StatusAccepted)
	for ; !got.Status.Finished(); time.Sleep(50 * time.Millisecond) {
		if ready := s.call("GET", "/readyz", ""); ready.code != http.StatusOK {
			t.Fatalf("during the check, /readyz answers %d", ready.code)
		}
		got = s.decode(s.call("GET", "/api/v1/checks/"+got.ID, ""), http.StatusOK)
	}
	if got.Report == nil || len(got.Report.Apps) != 3 {
		t.Fatalf("got %+v", got)
	}
	want := map[string]string{"loop": "stopped after 3s", "memory": "limit of 256 MiB", "web": ""}
	for _, app := range got.Report.Apps {
		if !strings.Contains(app.Error, want[app.Name]) || app.Name == "web" && app.Error != "" {
			t.Errorf("%s has the error %q, want %q", app.Name, app.Error, want[app.Name])
		}
	}
	if next := s.check(store.Request{Repo: url, Ref: "main"}); next.Report == nil || next.Report.Apps[0].Error != "" {
		t.Errorf("the next check gives %+v", next)
	}
}
