//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/driftlens/driftlens/examples"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// startDemo returns the running demo and the URL of its check.
func startDemo(t *testing.T, p *program) (*exec.Cmd, string) {
	cmd := p.command("demo", "--serve")
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return cmd, strings.TrimSpace(line)
}

func TestDemoServes(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	p := newProgram(t, t.TempDir(), "TMPDIR="+temporary)
	cmd, page := startDemo(t, p)
	service, id, _ := strings.Cut(page, "/checks/")
	// fetch posts where there is a form, and follows redirects.
	fetch := func(address string, form url.Values) string {
		t.Helper()
		send := http.Get
		if form != nil {
			send = func(address string) (*http.Response, error) { return http.PostForm(address, form) }
		}
		response, err := send(address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s %s (%v)", address, response.Status, text, err)
		}
		return string(text)
	}

	var result report.Report
	if err := json.Unmarshal([]byte(fetch(service+"/api/v1/checks/"+id+"/report", nil)), &result); err != nil || len(result.Apps) != 2 {
		t.Fatalf("got %+v (%v)", result, err)
	}
	if !slices.ContainsFunc(result.Apps[1].Resources, func(r report.Resource) bool { return r.Change != nil && r.Live != nil }) {
		t.Errorf("nothing differs both from the base and from the cluster: %+v", result.Apps[1].Resources)
	}
	app := fetch(page+"/apps/0", nil)
	wantText(t, app, "psmdb/issuer-panic")
	field := regexp.MustCompile(`name="(file-\d+)"`).FindStringSubmatch(app)
	if field == nil {
		t.Fatalf("nothing can be edited in %s", app)
	}
	wantText(t, fetch(page+"/apps/0/what-if", url.Values{field[1]: {"sharding:\r\n  enabled: true\r\nreplsets: {rs0: {size: 5}}\r\n"}}), "size: 5", id)
	fetch(service+"/checks", url.Values{"repo": {examples.RepoURL}})
	if !testenv.Eventually(func() bool { return strings.Count(fetch(service+"/api/v1/checks?verdict=fail", nil), `"id"`) == 3 }) {
		t.Errorf("want the first check, the watch's and the form's in %s", fetch(service+"/api/v1/checks", nil))
	}

	if err := cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	wantEmpty(t, p.dir, temporary, p.home)
}

func TestDemoRefusesToServe(t *testing.T) {
	t.Parallel()
	wantText(t, driftlens(t, t.TempDir(), "demo", "--serve", "--listen", ":0").wantExit(2).stderr, "loopback")
	wantText(t, driftlens(t, t.TempDir(), "demo", "--listen", "127.0.0.1:0").wantExit(2).stderr, "goes with --serve")
	wantText(t, newProgram(t, t.TempDir(), "PATH=").run("demo", "--serve").wantExit(2).stderr, "needs git")
}
