package browser

import (
	"fmt"
	"html"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func serve(t *testing.T, pages map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := pages[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", "style-src 'none'")
		fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,">`, body, "<output>", html.EscapeString(r.FormValue("q")), "</output>")
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestTab(t *testing.T) {
	site := serve(t, map[string]string{
		"/": `<p hidden>no</p><a id="down" href="#end">down</a><a id="on" href="/moves">on</a>` + strings.Repeat("<br>", 200) +
			`<form id="end" method="post" action="/sent"><input name="q" value="old"><button>Send</button></form>` +
			`<script>document.title = "scripted"</script>`,
		"/moves": `<meta http-equiv="refresh" content="1; url=/sent">`,
		"/sent":  `<h1>Sent</h1>`,
	})
	tab := Start(t)
	tab.Open(site)
	equal(t, "hidden is visible", tab.Visible("p"), false)
	equal(t, "hidden counts", tab.Count("p"), 1)
	tab.Click("#down")
	equal(t, "after a link within the page", tab.URL(), site+"/#end")
	tab.Back()
	equal(t, "back within the page", tab.URL(), site+"/")
	tab.Open(site + "/#end")
	tab.Click("#on")
	tab.WaitFor("h1")

	for _, title := range []string{"scripted", ""} {
		tab.Open(site)
		var got string
		tab.Eval("document.title", &got)
		equal(t, "title", got, title)
		tab.Fill("input", "")
		equal(t, "emptied", tab.Text("input"), "")
		tab.Fill("input", `a "b" <c>`)
		tab.Click("button")
		equal(t, "after a click", tab.URL(), site+"/sent")
		equal(t, "sent", tab.Text("output"), `a "b" <c>`)
		tab.Back()
		equal(t, "back", tab.URL(), site+"/")
		tab.Fill("input", "x")
		tab.Press("y" + Enter)
		equal(t, "sent by key", tab.Text("output"), "xy")
		tab.NoScript()
	}

	tab.Dark(true)
	tab.Size(400, 300)
	tab.Open(site)
	var dark bool
	tab.Eval(`matchMedia("(prefers-color-scheme: dark)").matches`, &dark)
	equal(t, "dark", dark, true)
	for _, whole := range []bool{false, true} {
		file := filepath.Join(t.TempDir(), "shot.png")
		tab.Screenshot(file, whole)
		data, _ := os.ReadFile(file)
		size, err := png.DecodeConfig(strings.NewReader(string(data)))
		if err != nil || size.Width != 400 || size.Height > 300 != whole {
			t.Errorf("screenshot, whole page %v: %d by %d, %v", whole, size.Width, size.Height, err)
		}
	}
}

// recorder keeps the errors that would fail a test.
type recorder struct {
	testing.TB
	errors *[]string
}

func (r recorder) Errorf(format string, args ...any) {
	*r.errors = append(*r.errors, fmt.Sprintf(format, args...))
}

func TestProblemsFailTheTest(t *testing.T) {
	other := serve(t, map[string]string{"/x": ""})
	site := serve(t, map[string]string{"/": `<p style="color: red">x</p><img src="/missing"><img src="/excused"><img src="` + other + `/x">
		<script>console.log("chatter"); console.warn("careful"); console.error("broken"); throw new Error("thrown")</script>`})
	var errors []string
	var started bool
	t.Run("page", func(t *testing.T) {
		tab := Start(recorder{t, &errors})
		started = true
		tab.Allow("/excused")
		tab.Open(site)
	})
	if !started {
		t.Skip("Chromium did not start")
	}
	all := strings.Join(errors, "\n")
	for text, want := range map[string]bool{
		"careful": true, "broken": true, "thrown": true, "Content Security Policy": true, "/missing": true,
		"another origin: " + other: true, "chatter": false, "/excused": false,
	} {
		if strings.Contains(all, text) != want {
			t.Errorf("%q reported: want %v in\n%s", text, want, all)
		}
	}
}
