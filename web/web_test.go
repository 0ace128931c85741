package web

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/testenv/browser"
	"github.com/driftlens/driftlens/report"
)

func written(t testing.TB, p page.Page) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, p); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextFromRepositoriesStaysText(t *testing.T) {
	const name = `"'></textarea></script></title><img class=injected src=x onerror=alert(1)>{{.}}`
	check := serve(t, sample(name, 2, 1000))
	service := strings.TrimSuffix(check, "/checks/id")
	tab := browser.Start(t)
	for _, url := range []string{service, check, check + "/apps/0#a0-change-r0-R990", check + "/apps/0#a0-v0-2", service + "/file"} {
		tab.Open(url)
		if strings.Contains(url, "#") {
			tab.WaitFor(".chosen")
		}
		if tab.Count(`.injected, [href^="javascript"]`) > 0 || !strings.Contains(tab.Text("main"), name) {
			t.Errorf("%s does not show the text as it is", url)
		}
	}
}

func TestInvisibleCharactersAreSpeltOut(t *testing.T) {
	if got := visible("a:\u00a0b\u202e\tü"); got != "a:⟨U+00A0⟩b⟨U+202E⟩\tü" {
		t.Errorf("got %q", got)
	}
}

func TestALargeObjectIsLoadedOnDemand(t *testing.T) {
	app := serve(t, sample("db", 1, 10000)) + "/apps/0"
	tab := browser.Start(t)
	tab.Size(1440, 900)
	tab.Open(app)
	if n := tab.Count(".row"); n > 600 || !tab.Visible("#a0-change-r0-R5000") || tab.Visible("#a0-change-r0-R2") {
		t.Fatalf("the page starts with %d rows, or with the wrong ones", n)
	}
	tab.Click("[data-setting=hidden]")
	tab.WaitFor("#a0-change-r0-R2")
	tab.Click(".fold[data-src] > summary")
	tab.WaitFor("#a0-change-r0-R100")

	tab.Click("#a0-v0-1 code")
	tab.WaitFor("#a0-change-r0-R10000.lit")
	tab.Open("about:blank")
	tab.Open(app + "#a0-head-r0-R7777")
	if got := tab.Text(".row.chosen code"); got != "field7777: db" || tab.Count(".row") > 2000 {
		t.Errorf("got %q among %d rows", got, tab.Count(".row"))
	}

	tab.NoScript()
	tab.Open(app)
	tab.Click(".fold[data-src] > summary")
	tab.Click(".fold[open] a")
	tab.WaitFor("#a0-change-r0-R100")
}

func TestManyApps(t *testing.T) {
	check := serve(t, sample("db", 200, 300))
	tab := browser.Start(t)
	for url, most := range map[string]int{check: 8000, strings.TrimSuffix(check, "checks/id") + "file": 120000} {
		tab.Open(url)
		if n := tab.Count("*"); n > most || tab.Count("[data-tags~=error]") != 200 {
			t.Errorf("%s has %d elements", url, n)
		}
		tab.Fill("[data-search]", "db177")
		if got := tab.Text("[data-item] h3"); got != "db177" {
			t.Errorf("the search found %q", got)
		}
	}
}

func TestAReportWithoutDetailShowsItsFields(t *testing.T) {
	c := sample("size", 1, 10)
	c.Detail = nil
	got := written(t, page.App{Check: c})
	for _, want := range []string{"<code>  3</code>", "<code>  5</code>", "stored without its objects", "size: 5"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing", want)
		}
	}
}

func TestWhatWasNotComparedIsNotCalledUnchanged(t *testing.T) {
	c := sample("db", 1, 10)
	c.Report.Apps[0].Resources[0].Change, c.Report.Live = nil, "snapshot"
	c.Report.Apps[0].Resources = append(c.Report.Apps[0].Resources, report.Resource{Hook: "PreSync"})
	got := written(t, page.App{Check: c})
	if !strings.Contains(got, "not everything was checked") || !strings.Contains(got, "was not compared with live state") {
		t.Error(got)
	}
}

func TestPartsThatAreNotThere(t *testing.T) {
	app := page.App{Check: sample("db", 1, 10)}
	for _, p := range []page.Page{
		page.App{}, page.App{Check: app.Check, Index: 1}, page.App{Check: app.Check, Index: -1}, page.Lines{App: app, View: "live"},
		page.Lines{App: app, View: "change", Resource: 1}, page.Lines{App: app, View: "change", To: 99}, page.Lines{App: app, View: "change", From: 3, To: 2},
	} {
		if err := Write(io.Discard, p); !errors.Is(err, page.ErrNotFound) {
			t.Errorf("%T: got %v", p, err)
		}
	}
}

func BenchmarkPages(b *testing.B) {
	many, large := sample("db", 200, 300), sample("db", 1, 10000)
	for name, p := range map[string]page.Page{"200 apps": many, "10,000 lines": page.App{Check: large}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				written(b, p)
			}
		})
	}
}
