//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/driftlens/driftlens/examples"
	"github.com/driftlens/driftlens/internal/testenv/browser"
)

const (
	panicFinding = `.finding[data-rule="psmdb/issuer-panic"]`
	logLevelRow  = `.row.add[data-path*="LOG_LEVEL"]`
)

func TestWebUI(t *testing.T) {
	t.Parallel()
	cmd, check := startDemo(t, newProgram(t, t.TempDir()))
	t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	service, _, _ := strings.Cut(check, "/checks/")
	// Starting a browser costs more than most of these do. Those that leave a setting behind come last in theirs.
	for name, tests := range map[string][]func(*testing.T, *browser.Tab, string, string){
		"with scripts":    {testFormToWhatIf, testKeyboard, testOnAPhone, testViews, testRefusedForms},
		"without scripts": {testWithoutScripts},
	} {
		t.Run(name, func(t *testing.T) {
			tab := browser.Start(t)
			for _, test := range tests {
				tab.Size(1440, 900)
				test(t, tab, service, check)
			}
		})
	}
}

func testFormToWhatIf(t *testing.T, tab *browser.Tab, service, _ string) {
	tab.Open(service)
	tab.Fill("#repo-form [name=repo]", examples.RepoURL)
	tab.Fill("#repo-form [name=base]", demoBaseTag)
	tab.Fill("#repo-form [name=cluster]", demoCluster)
	tab.Click("#repo-form button")
	wantText(t, tab.Text(".verdict h1"), "Fail", "2 new errors")
	overview := tab.URL()

	tab.Click(panicFinding + " a.quote")
	wantText(t, tab.Text(".value.chosen"), "issuerConf:")
	tab.WaitFor(panicFinding + ".lit")
	var uncovered bool
	tab.Eval(`{ const line = document.querySelector(".value.chosen"), box = line.getBoundingClientRect();
		line.contains(document.elementFromPoint(box.x + 80, box.y + 5)) }`, &uncovered)
	if !uncovered {
		t.Error("the values line is not in sight")
	}
	line := tab.URL()
	tab.Click(".value.chosen .mark")
	tab.WaitFor(panicFinding + ".chosen")
	wantText(t, tab.Text(".value.lit"), "issuerConf:")
	tab.Back()
	if tab.WaitFor(".value.chosen"); tab.URL() != line {
		t.Errorf("Back led to %s, and not to %s", tab.URL(), line)
	}
	wantText(t, tab.Text(".value s"), "resouces")

	tab.Click("[data-edit]")
	var values string
	tab.Eval(`document.querySelector("textarea").value`, &values)
	tab.Fill("textarea", values[strings.Index(values, "sharding:"):])
	tab.Click(".values button.primary")
	wantText(t, tab.Text(".what-if"), "cleared", "the operator crashes", "-  issuerConf:")
	if tab.Count(panicFinding) != 0 {
		t.Error("the finding is still there")
	}
	var copied string
	tab.Eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }; ""`, &copied)
	tab.Click(".what-if [data-copy]")
	tab.Eval(`window.copied`, &copied)
	wantText(t, copied, "+++ b/values/psmdb-db.yaml\n", "\n-    name: company-ca\n")
	if tab.Click(".what-if .card-head a"); !strings.Contains(tab.Text(".verdict h1"), "Fail") || tab.URL() != overview {
		t.Errorf("the way back led to %s", tab.URL())
	}
}

func testViews(t *testing.T, tab *browser.Tab, _, check string) {
	tab.Open(check + "/apps/1")
	wantText(t, tab.Text(`[data-view=change] .row.del mark`), "INFO")
	tab.Click(`[data-setting=view][value=live]`)
	wantText(t, tab.Text(`[data-view=live] .row.del mark`), "DEBUG")
	wantText(t, tab.Text(`[data-view=live] .note`), "kubectl-set", "logLevel")

	var sideBySide bool
	const level = `new Set([...document.querySelectorAll("[data-view=live] .sides .row")].map((row) => row.offsetTop)).size === 1`
	if tab.Eval(level, &sideBySide); sideBySide {
		t.Error("the unified layout has its lines side by side")
	}
	tab.Click(`[data-setting=layout][value=split]`)
	if tab.Eval(level, &sideBySide); !sideBySide {
		t.Error("the lines are not side by side")
	}

	tab.Click(`[data-view=live] ` + logLevelRow + ` code`)
	wantText(t, tab.Text(".value.lit"), "logLevel: ERROR")
	shared := tab.URL()
	tab.Click(".value.lit code")
	tab.WaitFor(".flow-node.lit")
	wantText(t, tab.Text(".trace"), "Restarts Deployment psmdb-operator")
	tab.WaitFor(logLevelRow + ".lit")

	tab.Open("about:blank")
	tab.Open(shared)
	tab.WaitFor(`[data-view=live] .row.chosen`)
	if tab.Count(`[value=split]:checked`) != 1 {
		t.Errorf("%s lost the layout", shared)
	}
	tab.Click(`[data-setting=view][value=head]`)
	tab.Fill(".diff [data-search]", "customresourcedefinition")
	if tab.WaitFor(`[data-view=head] .panel`); tab.Visible(`.panel[data-object^=Deployment]`) {
		t.Error("the search left the Deployment in")
	}
	tab.Fill(".diff [data-search]", "no such text")
	tab.WaitFor(`[data-view=head] [data-nothing]`)
}

func testKeyboard(t *testing.T, tab *browser.Tab, _, check string) {
	tab.Open(check + "/apps/0")
	tab.Press("jjk")
	tab.WaitFor(panicFinding + ".chosen")
	tab.Press(browser.TabKey + browser.TabKey + browser.Enter)
	wantText(t, tab.Text(".value.chosen"), "issuerConf:")
	tab.Press(browser.Escape)
	tab.WaitFor(".app:not(:has(.lit))")
	tab.Press("/")
	tab.WaitFor("[data-search]:focus")
}

func testWithoutScripts(t *testing.T, tab *browser.Tab, service, _ string) {
	tab.NoScript()
	tab.Open(service)
	tab.Fill("#repo-form [name=repo]", examples.RepoURL)
	tab.Fill("#repo-form [name=base]", demoBaseTag)
	tab.Click("#repo-form button")
	tab.Click(panicFinding + " a.quote")
	wantText(t, tab.Text(".value:target"), "issuerConf:")
	tab.Click(`[data-setting=view][value=head]`)
	wantText(t, tab.Text("[data-view=head] .panel"), "PerconaServerMongoDB", "company-ca")
	if tab.Visible(".scripted") {
		t.Error("a control that needs a script is shown")
	}
}

func testOnAPhone(t *testing.T, tab *browser.Tab, service, check string) {
	tab.Size(360, 740)
	for _, page := range []string{service, check, check + "/apps/1?view=live&layout=split", check + "/apps/0"} {
		var width int
		tab.Open(page)
		if tab.Eval(`document.documentElement.scrollWidth`, &width); width > 360 {
			t.Errorf("%s is %d pixels wide", page, width)
		}
	}
	tab.Click(panicFinding + " a.quote")
	tab.WaitFor(".value.chosen:focus")
	var top float64
	if tab.Eval(`document.querySelector(".value.chosen").getBoundingClientRect().top`, &top); top < 0 || top > 740 {
		t.Errorf("the values line is at %v", top)
	}
}

func testRefusedForms(t *testing.T, tab *browser.Tab, service, check string) {
	tab.Allow("status of 4")
	tab.Open(service)
	tab.Fill("#repo-form [name=repo]", "https://git.example.com/other.git")
	tab.Click("#repo-form button")
	wantText(t, tab.Text("[role=alert]"), "not on the allow-list")
	tab.Fill("#repo-form [name=repo]", examples.RepoURL)
	tab.Fill("#repo-form [name=ref]", "no-such-branch")
	tab.Click("#repo-form button")
	wantText(t, tab.Text(".failure"), "no-such-branch")

	tab.Open(check + "/apps/0")
	tab.Click("[data-edit]")
	tab.Fill("textarea", "a: 1\n\tb: 2\n")
	tab.Click(".values button.primary")
	wantText(t, tab.Text("[role=alert]"), "values/psmdb-db.yaml")
	var kept string
	if tab.Eval(`document.querySelector("textarea").value`, &kept); kept != "a: 1\n\tb: 2\n" || !tab.Visible("textarea") {
		t.Errorf("the edit became %q", kept)
	}
	tab.Open(check + "/apps/9")
	wantText(t, tab.Text("h1"), "Not Found")
}

func TestTheHTMLFileWorksInABrowser(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, examples.Files); err != nil {
		t.Fatal(err)
	}
	repo, file := filepath.Join(dir, examples.Repo), filepath.Join(dir, "report.html")
	html, _ := newProgram(t, dir).command("check", repo, "--live", examples.Snapshot, "--mirror", examples.RepoURL+"="+repo, "-o", "html").Output()
	if err := os.WriteFile(file, html, 0o600); err != nil {
		t.Fatal(err)
	}
	tab := browser.Start(t)
	tab.Size(1440, 900)
	tab.Open("file://" + file)
	wantText(t, tab.Text(".verdict h1"), "Fail", "2 errors")
	tab.Click(panicFinding + " a.quote")
	wantText(t, tab.Text(".value.chosen"), "issuerConf:")
	tab.Click(".verdict .restarts a")
	tab.Click(logLevelRow + " code")
	wantText(t, tab.Text(".value.lit"), "logLevel: ERROR")
}
